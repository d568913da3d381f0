name: aocones
display_name: aocones
contributions:
  commands:
    - id: aocones.get_reader
      title: Open aocones results
      python_name: aocones.napari.reader:get_reader
    - id: aocones.detect_cones
      title: Detect cones
      python_name: aocones.napari.widgets:DetectCones
    - id: aocones.browse_results
      title: Browse results
      python_name: aocones.napari.widgets:BrowseResults
  readers:
    # A pattern sees only a file's name. With "*.csv", napari would ask which reader to use for every table.
    - command: aocones.get_reader
      accepts_directories: true
      filename_patterns: ["*.json"]
  widgets:
    - command: aocones.detect_cones
      display_name: Detect cones
    - command: aocones.browse_results
      display_name: Browse results
