rvt_drivers += 'shm'
rvt_sources += files('addresses.c', 'bulk.c', 'channel.c', 'claims.c', 'device.c', 'hub.c',
	'lease.c', 'multicast.c', 'poll.c', 'put.c', 'responders.c', 'segment.c', 'send.c', 'socket.c',
	'steer.c', 'uplink.c')
