# From a clone: micromamba create -f environment.yml (or conda env create).
# The dependencies are listed once, in pyproject.toml. They come through pip because conda-forge's
# pystan is version 2. Stan also needs the system's C++ compiler.
name: dmal
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.lock
      - -e .
