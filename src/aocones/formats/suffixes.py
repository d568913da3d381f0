"""The endings by which files are found. What is in a file is told by its content."""

IMAGE_SUFFIXES = {".tif", ".tiff", ".btf", ".jpg", ".jpeg", ".png", ".bmp"}
TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}
MANIFEST_SUFFIXES = TEXT_SUFFIXES | {".xlsx", ".xlsm", ".xls", ".ods"}
