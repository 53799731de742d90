# `mkdocs build` writes the manual to site/, and `mkdocs serve` shows it. Both need the extra `docs`.
site_name: selfsim
strict: true
use_directory_urls: false
hooks: [docs/hooks.py]
exclude_docs: |
  /hooks.py
  /figures/redraw.py
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.arithmatex: { generic: true }
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # as on GitHub
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [spec, runtime, reference, optimized, toolkit]
          options:
            show_root_heading: true
            show_source: false
            show_if_no_docstring: false
            separate_signature: false
            docstring_options: { warnings: false }
nav:
  - index.md
  - Measure textures: [features.md, regions.md, batches.md, cohort.md, files.md, extended.md, classical.md]
  - Recognise shapes: [shapes.md]
  - Check an implementation: [conformance.md, benchmark.md, performance.md]
  - Teach:
      - lessons.md
      - Lessons: []
      - lab.md
      - pictures.md
      - ifs.md
      - pifs.md
      - results.md
  - Specification:
      - spec/similarity.md
      - spec/ifs.md
      - spec/pifs.md
      - spec/shapes.md
      - spec/contour.md
      - spec/learned.md
      - spec/protocol.md
      - readings.md
  - Reference:
      - glossary.md
      - commands.md
      - api.md
      - Docstrings: []
      - architecture.md
      - changelog.md
