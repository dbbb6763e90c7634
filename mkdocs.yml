site_name: moodkit
theme: readthedocs
markdown_extensions: [tables, fenced_code]
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options: {show_source: false, show_root_heading: true, heading_level: 3, docstring_options: {warnings: false}}
nav:
  - index.md
  - tutorial.md
  - choosing.md
  - Data: [data.md, exports.md]
  - Models: [models.md, own-models.md, tasks.md]
  - Analyses: [fitting.md, results.md, comparison.md, reliability.md, effects.md, planning.md, imaging.md, cluster.md]
  - Theories:
      - agents.md
      - theories/integrated-advantage.md
      - theories/mood-instability.md
      - theories/artificial-affect.md
  - migrating.md
  - api.md
  - validation.md
  - speed.md
  - development.md
