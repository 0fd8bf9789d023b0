# `make docs` renders the README, docs/ and the notebooks as they lie, so their links hold.
project:
  type: website
  output-dir: ../../_docs
format:
  html:
    theme: cosmo
    toc: true
    code-copy: true
    highlight-style: arrow
execute:
  enabled: false
website:
  title: inbdr_nb
  page-navigation: true
  sidebar:
    style: docked
    search: true
    collapse-level: 1
    contents:
      - { href: index.md, text: Home }
      - nbs/index.ipynb
      - { section: Workshop, contents: nbs/workshop/* }
      - { section: Manual, contents: docs/* }
      - { section: Explorers and editor, contents: nbs/explore/* }
      - section: The library
        contents:
          - { section: Data, contents: nbs/data/** }
          - { section: Measuring, contents: nbs/measure/* }
          - { section: Model, contents: nbs/model/* }
          - { section: Training, contents: nbs/train/* }
          - { section: Editing, contents: nbs/edit/* }
          - { section: Anatomy, contents: nbs/anatomy/* }
          - { section: The paper, contents: nbs/paper/* }
          - { section: Batches, contents: nbs/jobs/* }
          - { section: Teaching, contents: nbs/teach/* }
          - { section: Commands, contents: nbs/0*.ipynb }
