rvt_sources += files('binding.c', 'dma.c', 'pci.c', 'vfio.c')
