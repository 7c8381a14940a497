site_name: omega-env
site_dir: build/site
use_directory_urls: false
exclude_docs: hooks.py
hooks: [docs/hooks.py]

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., training]
          options:
            heading_level: 2
            members_order: source
            merge_init_into_class: true
            show_root_heading: true
            show_source: false
            separate_signature: true
            docstring_options: {warn_missing_types: false}

nav:
  - index.md
  - tutorial.md
  - Train:
      - training.md
      - expert.md
      - algorithms.md
      - callbacks.md
      - bring-your-own.md
      - experiments.md
      - scaling.md
      - export.md
  - Measure and watch:
      - ratings.md
      - evaluation.md
      - arena.md
      - results.md
      - exploit.md
      - agents.md
      - play.md
      - analysis.md
      - records.md
      - workers.md
  - Use the games:
      - environments.md
      - batches.md
      - rewards-and-planes.md
      - pipelines.md
      - jax.md
      - datasets.md
      - adding-a-game.md
  - Reference:
      - omega.md
      - oomw.md
      - commands.md
      - api.md
      - glossary.md
      - config.md
      - config-keys.md
      - installing.md
      - performance.md
      - architecture.md
