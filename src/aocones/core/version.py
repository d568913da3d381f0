"""The installed version, looked up once."""

from importlib.metadata import version

VERSION = version("aocones")
