test_sources += files('card.c', 'entries.c', 'firmware.c', 'flush.c', 'traffic.c')
test_runs += {'args': ['drivers/bnxt']}
test_runs += {'args': ['drivers/bnxt/firmware/firmware_may_die_while_the_device_closes'], 'suite': 'threads'}
test_runs += {'args': ['--dev', 'bnxt,pci=model', 'conformance']}
test_runs += {'args': ['--dev', 'bnxt,pci=model', 'threads'], 'suite': 'threads'}

test('drivers/bnxt/models', find_program('models.sh'), kwargs: script_test)
test('drivers/bnxt/roce', find_program('roce_peer.sh'), kwargs: script_test)
test('drivers/bnxt/vfio', find_program('vfio.sh'), kwargs: script_test, suite: 'guests')
