test_sources += files('builders.c', 'cq.c', 'datagram.c', 'errors.c', 'flush.c', 'large.c',
	'lists.c', 'loopback.c', 'memory.c', 'multicast.c', 'objects.c', 'post.c', 'rdma.c', 'send.c',
	'srq.c', 'states.c', 'unmapped.c', 'windows.c')

# The link as it is, and with each liberty that a driver may take.
foreach device : ['link', 'link,hold=2000,busy=0.2,engines=3', 'link,span=8,threads=single',
		'link,lids=1,psn_bits=31,mtu=8192']
	test_runs += {'args': ['--dev', device, 'conformance']}
endforeach
test_runs += {'args': ['--dev', 'link,span=16', 'large']}
