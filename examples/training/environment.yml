# The solver takes PyTorch's CUDA build on a machine with an NVIDIA driver, and else the CPU's.
channels: [conda-forge]
dependencies:
  - python=3.12
  - pytorch
  - nomkl  # OpenBLAS is a smaller download
