rvt_sources += files('dma.c', 'hosted.c', 'pci.c', 'vfio.c')
