/* SPDX-License-Identifier: BSD-3-Clause */
/* --check udp: whether the device opens, and whether its packets reach another host unchanged. */
#include "app/rvt-info/hello.h"
#include "app/rvt-info/info.h"
#include "app/rvt-info/report.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_PORT 4791
#define GOOD_BUFFER 4194304UL
#define HEADERS 36 /* the most that a packet with payload has beside it */

static void ignore_log(enum rvt_log_level level __rte_unused, const char *message __rte_unused)
{
}

/* Returns the path MTU in bytes, or 0. */
static unsigned int check_device(struct ibv_context *context)
{
	struct ibv_port_attr port;
	union ibv_gid gid;

	if (!context || rvt_query_port(context, 1, &port) || rvt_query_gid(context, 1, 0, &gid)) {
		report(BROKEN, "device", "%s", rvt_last_error());
		return 0;
	}
	report(FINE, "device", "it opens, with a path MTU of %u", 128u << port.active_mtu);
	report(rvt_gid_is_loopback(&gid) ? SLOW : FINE, "address", "GID 0 is %s%s",
	       rvt_gid_format(&gid).text,
	       rvt_gid_is_loopback(&gid) ? ", which reaches no other host" : "");
	return 128u << port.active_mtu;
}

static void check_buffer(const char *name)
{
	unsigned long most = strtoul(host_read("/proc/sys/net/core/%s", name).text, NULL, 10);

	if (!most) /* older kernels show it only in the first network namespace */
		return;
	report(most < GOOD_BUFFER ? SLOW : FINE, "buffer", "net.core.%s is %lu", name, most);
	if (most < GOOD_BUFFER)
		remedy("sudo sysctl net.core.%s=%lu", name, GOOD_BUFFER);
}

static void report_path(const char *peer, unsigned int port, const struct hello_result *result)
{
	unsigned int both = result->here & result->there;

	if (result->error == EPERM) {
		report(BROKEN, "firewall", "this host's forbids sending to UDP port %u", port);
		remedy("open that port");
	} else if (!(both & HELLO_SMALL)) {
		report(BROKEN, "firewall", "nothing %s %s%s%s",
		       result->here ? "has reached" : "has come from", peer,
		       result->error ? ": " : "", result->error ? strerror(result->error) : "");
		remedy("run this on both hosts at once, and open UDP port %u on both", port);
	} else if ((result->here | result->there) & HELLO_TRANSLATED) {
		report(BROKEN, "nat",
		       "addresses or ports change on the way, which breaks the ICRC");
		remedy("use the hosts' own addresses, over a route or a tunnel");
	} else if (!(both & HELLO_LARGE)) {
		report(BROKEN, "mtu", "small packets arrive, and those of the path MTU do not");
		remedy("give both ends a lower mtu=");
	} else {
		report(FINE, "path", "packets of the path MTU cross to %s and back", peer);
	}
}

/* Finds the address that the device would send from, which ip= and iface= may change. */
static bool find_source(struct ibv_context *context, const union ibv_gid *peer, union ibv_gid *own)
{
	int index = -1, error = rvt_query_route(context, peer, &index);

	if ((!error || error == ENODATA) && !rvt_query_gid(context, 1, error ? 0 : index, own))
		return true;
	report(BROKEN, "path", "the device has no route to %s", rvt_gid_format(peer).text);
	return false;
}

static void check_path(const char *spec, const union ibv_gid *own, const union ibv_gid *peer,
		       unsigned int mtu)
{
	const char *key = strstr(spec, ",port=");
	unsigned int port = key ? strtoul(key + strlen(",port="), NULL, 10) : DEFAULT_PORT;
	struct rvt_gid_text name = rvt_gid_format(peer);
	struct hello_result result;
	int error;

	fflush(stdout);
	error = hello_exchange(own, peer, port, mtu + HEADERS, &result);
	if (error)
		report(BROKEN, "path", "cannot try the path from %s to %s: %s",
		       rvt_gid_format(own).text, name.text,
		       error == EADDRINUSE ? "a job is using the port" : strerror(error));
	else
		report_path(name.text, port, &result);
}

static union ibv_gid parse_peer(char *const *peers)
{
	union ibv_gid gid = {0};
	struct in_addr ipv4;

	if (peers[1])
		errx(EXIT_USAGE, "--check udp takes one peer");
	if (inet_pton(AF_INET, *peers, &ipv4) == 1)
		rvt_gid_set_ipv4(&gid, &ipv4);
	else if (inet_pton(AF_INET6, *peers, &gid) != 1)
		errx(EXIT_USAGE, "give the peer as an IP address, not \"%s\"", *peers);
	return gid;
}

int info_check_udp(const char *spec, char *const *peers)
{
	union ibv_gid peer = *peers ? parse_peer(peers) : (union ibv_gid){0}, own;
	struct ibv_context *context;
	unsigned int mtu;
	bool routed;

	rvt_set_log_handler(ignore_log);
	context = rvt_open_device(spec);
	mtu = check_device(context);
	check_buffer("rmem_max");
	check_buffer("wmem_max");
	routed = mtu && *peers && find_source(context, &peer, &own);
	if (context)
		rvt_close_device(context); /* it has the port */
	if (routed)
		check_path(spec, &own, &peer, mtu);
	return anything_is_broken();
}
