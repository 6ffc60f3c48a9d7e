/* SPDX-License-Identifier: BSD-3-Clause */
/* Opening a card: its files, link training, and what the driver refuses. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "card.h"

SUITE("drivers/hfi/bring_up");

static char directory[64];

static const char *path_of(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	return path;
}

/* Writes a file that is @p cut bytes short, with byte @p flipped changed unless that is -1. */
static void write_file(const char *name, size_t cut, int flipped)
{
	uint8_t data[HFIM_FILE_MAX];
	size_t length = rvt_hfim_file(name, data);
	FILE *file = MADE(fopen(path_of(name), "w"));

	if (flipped >= 0)
		data[flipped] ^= 0x10;
	fwrite(data, 1, length - RTE_MIN(cut, length), file);
	REQUIRE(!fclose(file));
}

static void remove_files(void *unused __rte_unused)
{
	for (const char *const *name = rvt_hfim_file_names; *name; name++)
		unlink(path_of(*name));
	rmdir(directory);
	unsetenv("RVT_FIRMWARE");
}

static void install_files(void)
{
	snprintf(directory, sizeof(directory), "%s/rvt-hfi-XXXXXX", P_tmpdir);
	REQUIRE(mkdtemp(directory));
	test_defer(remove_files, NULL);
	setenv("RVT_FIRMWARE", directory, 1);
	for (const char *const *name = rvt_hfim_file_names; *name; name++)
		write_file(*name, 0, -1);
}

static struct ibv_context *open_without_eprom(void)
{
	return rvt_open_device("hfi,pci=model,progress=caller,model=eprom:0");
}

TEST(a_cold_card_reaches_active)
{
	struct ibv_context *card = card_open(ON_MODEL ",model=cold+lid:9");
	struct ibv_port_attr port = port_of(card);
	__be16 pkey;

	EXPECT_EQ(port.state, IBV_PORT_ACTIVE);
	EXPECT_EQ(port.phys_state, OPA_PHYS_LINK_UP);
	EXPECT_EQ(port.lid, 9);
	EXPECT_EQ(port.sm_lid, 0xbfff);
	EXPECT_EQ(port.active_mtu, RVT_MTU_8192);
	EXPECT_EQ(port.link_layer, IBV_LINK_LAYER_INFINIBAND);
	DONE(rvt_query_pkey(card, 1, 0, &pkey));
	EXPECT_EQ(be16toh(pkey), 0x8001);
	EXPECT_TEXT(test_log(), "PCIe runs at 8 GT/s x16");
	await_sweep(0, 1);
}

TEST(only_the_fabric_manager_makes_the_port_active)
{
	struct ibv_context *card = card_open(ON_MODEL ",wait=0,model=silent_manager");

	await_port(card, IBV_PORT_INIT);
	bench_run_for(20 * LINK_MS);
	EXPECT_EQ(port_of(card).state, IBV_PORT_INIT);
	card_set(0, "silent_manager=0");
	await_port(card, IBV_PORT_ACTIVE);
}

TEST(the_platform_configuration_may_be_behind_a_directory)
{
	install_files();
	unlink(path_of("hfi1_platform.dat"));
	EXPECT_EQ(port_of(card_open(ON_MODEL ",model=eprom:2")).state, IBV_PORT_ACTIVE);
}

TEST(a_damaged_eprom_is_reported_and_the_file_is_used)
{
	EXPECT_EQ(port_of(card_open(ON_MODEL ",model=eprom:3")).state, IBV_PORT_ACTIVE);
	EXPECT_TEXT(test_log(), "in its EPROM is damaged: a table fails its CRC");
}

TEST(a_missing_or_short_file_is_refused_by_name)
{
	install_files();
	for (const char *const *name = rvt_hfim_file_names; *name; name++) {
		test_context("%s", *name);
		unlink(path_of(*name));
		EXPECT_NOT_MADE(open_without_eprom(), ENOENT, *name);
		write_file(*name, 4, -1);
		EXPECT_NOT_MADE(open_without_eprom(), EINVAL, *name);
		write_file(*name, SIZE_MAX, -1);
		EXPECT_NOT_MADE(open_without_eprom(), EINVAL, *name);
		write_file(*name, 0, 0);
		EXPECT_NOT_MADE(open_without_eprom(), EINVAL, *name);
		write_file(*name, 0, -1);
	}
	DONE(rvt_close_device(MADE(open_without_eprom())));
}

TEST(a_changed_byte_in_a_file_is_refused_by_name)
{
	/* In an image: its date, modulus, signature, r2, mu and payload. */
	static const struct {
		const char *name;
		int byte;
	} damages[] = {
		{"hfi1_dc8051.fw", 20},	    {"hfi1_dc8051.fw", 400},  {"hfi1_dc8051.fw", 1927},
		{"hfi1_fabric.fw", 130},    {"hfi1_fabric.fw", 650},  {"hfi1_fabric.fw", 901},
		{"hfi1_fabric.fw", 1000},   {"hfi1_platform.dat", 5}, {"hfi1_platform.dat", 10},
		{"hfi1_platform.dat", 200},
	};

	install_files();
	for (size_t i = 0; i < RTE_DIM(damages); i++) {
		test_context("byte %d of %s", damages[i].byte, damages[i].name);
		write_file(damages[i].name, 0, damages[i].byte);
		EXPECT_NOT_MADE(open_without_eprom(), EINVAL, damages[i].name);
		write_file(damages[i].name, 0, -1);
	}
}

TEST(what_the_driver_cannot_run_is_refused_with_the_reason)
{
	EXPECT_NOT_MADE(rvt_open_device("hfi,pci=model,model=module:0xd"), ENOTSUP,
			"technology 0xd");
	EXPECT_NOT_MADE(rvt_open_device("hfi,pci=model,model=module:0+power_class:6"), ENOTSUP,
			"power class 6");
	EXPECT_NOT_MADE(rvt_open_device("hfi,pci=model,model=revision:1"), ENOTSUP, "A-step");
	EXPECT_NOT_MADE(rvt_open_device("hfi,pci=model,model=overheat"), EIO, "the card failed");
	EXPECT_NOT_MADE(rvt_open_device("hfi,pci=model,pcap=/dev/null"), EINVAL, "pcap=");
	EXPECT_NOT_MADE(rvt_open_device("hfi,pci=model,engines=2,tid=1"), EINVAL, "one engine");
	EXPECT_NOT_MADE(rvt_open_device("hfi,pci=model,engines=9"), EINVAL, "at most 8");
}

TEST(a_module_with_pages_is_turned_to_the_first)
{
	EXPECT_EQ(port_of(card_open(ON_MODEL ",model=paged")).state, IBV_PORT_ACTIVE);
}

TEST(an_optical_cable_of_each_power_class_comes_up)
{
	for (int class = 1; class <= 5; class ++) {
		struct ibv_context *card;

		test_context("power class %d", class);
		card = card_open(
			text_of(ON_MODEL ",wait=0,model=tidy+module:0+power_class:%d", class));
		await_sweep(0, 1);
		bench_close(card);
	}
}

TEST(a_copper_cable_does_not_inherit_the_tuning_of_an_optical_one)
{
	struct ibv_context *card = card_open(ON_MODEL ",wait=0,model=module:0");

	await_sweep(0, 1);
	card_set(0, "unplugged");
	WAIT_UNTIL(driver_of(card)->link.module_absent);
	card_set(0, "module=0xa,unplugged=0");
	await_sweep(0, 2);
}

TEST(a_port_that_is_slow_to_change_state_reaches_active)
{
	EXPECT_EQ(port_of(card_open(ON_MODEL ",model=state_ms:60")).state, IBV_PORT_ACTIVE);
}

TEST(two_cards_back_to_back_train_with_each_other_and_lose_the_link_together)
{
	struct ibv_context *a = card_open(ON_MODEL ",wait=0,model=back_to_back");
	struct ibv_context *b = card_open(ON_MODEL ",wait=0,model=back_to_back");

	await_port(a, IBV_PORT_INIT);
	await_port(b, IBV_PORT_INIT);
	EXPECT_EQ(be64toh(driver_of(a)->info.neighbour_guid), driver_of(b)->guid);
	EXPECT_EQ(driver_of(a)->info.neighbour_mode, OPA_MANAGEMENT_ALLOWED);
	bench_close(b);
	await_port(a, IBV_PORT_DOWN);
}

TEST(a_slow_slot_is_reported)
{
	card_open(ON_MODEL ",model=pcie_speed:1");
	EXPECT_TEXT(test_log(), "PCIe runs at 2.5 GT/s x16, too slow for line rate");
}

TEST(a_slow_link_is_retrained_until_it_reaches_8_gt)
{
	struct ibv_context *card =
		card_open(ON_MODEL ",retrain=1,model=pcie_speed:2+fail_pcie+tidy");

	EXPECT_TEXT(test_log(), "PCIe runs at 8 GT/s x16");
	EXPECT_EQ(port_of(card).state, IBV_PORT_ACTIVE);
}

TEST(a_link_that_never_reaches_8_gt_is_used_as_it_is)
{
	struct ibv_context *card = card_open(ON_MODEL ",retrain=1,model=pcie_speed:2+fail_pcie:99");

	EXPECT_TEXT(test_log(), "PCIe runs at 5 GT/s x16, too slow for line rate");
	EXPECT_EQ(port_of(card).state, IBV_PORT_ACTIVE);
}

TEST(retraining_needs_the_target_speed_and_good_firmware)
{
	const char *spec = "hfi,pci=model,retrain=1,model=tidy+pcie_speed:2";

	EXPECT_NOT_MADE(rvt_open_device(text_of("%s+pcie_target:2", spec)), EPERM, "setpci");
	install_files();
	write_file("hfi1_pcie.fw", 0, 1000);
	EXPECT_NOT_MADE(rvt_open_device(spec), EINVAL, "hfi1_pcie.fw");
	write_file("hfi1_sbus.fw", 0, 1000);
	EXPECT_NOT_MADE(rvt_open_device(spec), EINVAL, "hfi1_sbus.fw");
}

TEST(closing_stops_the_link_and_all_dma_in_any_state)
{
	unsigned int violations = rvt_model_violations();

	for (enum hfi_link_state state = HFI_LINK_POLLING; state <= HFI_LINK_UP; state++) {
		struct ibv_context *card = card_open(ON_MODEL ",wait=0,model=tidy");

		WAIT_UNTIL(driver_of(card)->link.state >= state);
		bench_close(card);
	}
	bench_close(card_open(ON_MODEL ",model=tidy"));
	EXPECT_EQ(rvt_model_violations(), violations);
}

TEST(a_card_opens_without_a_cable_and_waits_for_one)
{
	struct ibv_context *card = card_open(ON_MODEL ",model=unplugged");

	EXPECT_EQ(port_of(card).state, IBV_PORT_DOWN);
	EXPECT_TEXT(test_log(), "plug in a cable");
	card_set(0, "unplugged=0");
	await_sweep(0, 1);
	EXPECT_EQ(port_of(card).state, IBV_PORT_ACTIVE);
}

TEST(training_that_fails_is_tried_again)
{
	card_open(ON_MODEL ",wait=0,model=fail_training:2");
	await_sweep(0, 1);
	EXPECT_TEXT(test_log(), "link training ends with causes 0x20");
}

TEST(a_handshake_that_timed_out_while_the_program_was_away_is_tried_again)
{
	struct ibv_context *card = card_open(ON_MODEL ",wait=0,model=polling_ms:1000000");

	WAIT_UNTIL(port_of(card).phys_state == OPA_PHYS_POLLING);
	card_set(0, "polling_ms=0");
	for (int i = 0; i < 20; i++) {
		rvt_pci_skip_time(200 * HFI_SECOND);
		rvt_hosted_run();
	}
	await_sweep(0, 1);
	EXPECT_TEXT(test_log(), "link training ends with causes 0x1000");
}

TEST(the_background_thread_brings_the_port_up)
{
	struct ibv_context *card = card_open(ON_MODEL ",wait=0,progress=auto");

	for (int i = 0; i < 60000 && port_of(card).state != IBV_PORT_ACTIVE; i++)
		usleep(1000);
	EXPECT_EQ(port_of(card).state, IBV_PORT_ACTIVE);
}
