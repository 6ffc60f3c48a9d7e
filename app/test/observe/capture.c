/* SPDX-License-Identifier: BSD-3-Clause */
/* pcap= and the packets that never reach the driver. */
#include "app/test/fixture/pair.h"
#include "app/test/fixture/wire.h"

#include <pcap/pcap.h>
#include <unistd.h>

SUITE("observe/capture");

#define BTH_OFFSET (14 + 20 + 8) /* after Ethernet, IPv4 and UDP */

static void expect_loopback_recorded(const char *driver, const char *keys)
{
	static const uint8_t opcodes[] = {OP_RC_WRITE_ONLY, OP_RC_ACK};
	char path[] = P_tmpdir "/rvt-test-XXXXXX", complaint[PCAP_ERRBUF_SIZE];
	struct pcap_pkthdr *record;
	const uint8_t *frame;
	struct pair p;
	pcap_t *file;

	REQUIRE(!close(mkstemp(path)));
	bench_use_driver(driver);
	p = pair_connect(IBV_QPT_RC, .loopback = true, .keys = text_of("%spcap=%s", keys, path));
	post_write(&p.a, &p.b, 100);
	expect_completion(&p.a, IBV_WC_SUCCESS);
	file = pcap_open_offline(path, complaint);
	REQUIRE(!unlink(path) && file);
	for (size_t i = 0; i < sizeof(opcodes); i++)
		EXPECT(pcap_next_ex(file, &record, &frame) == 1 && frame[BTH_OFFSET] == opcodes[i]);
	EXPECT_EQ(pcap_next_ex(file, &record, &frame), PCAP_ERROR_BREAK);
	pcap_close(file);
}

TEST(shm_records_each_packet_between_two_of_its_qps_once)
{
	expect_loopback_recorded("shm", "uplink=none,");
}

TEST(roce_records_each_packet_between_two_of_its_qps_once)
{
	expect_loopback_recorded("roce", "");
}
