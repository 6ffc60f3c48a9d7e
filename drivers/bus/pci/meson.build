rvt_sources += files('binding.c', 'dma.c', 'hosted.c', 'pci.c', 'vfio.c')
