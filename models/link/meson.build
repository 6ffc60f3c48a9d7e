# Only tests and benchmarks use the link, so it is no part of librvt.
link_sources = files('driver.c', 'fabric.c', 'link.c')
