test_sources += files('congestion.c', 'curve.c', 'flow.c', 'opfn.c', 'selective.c', 'simulation.c')
test_runs += {'args': ['lossy']}
