/* SPDX-License-Identifier: BSD-3-Clause */
#include "drivers/common/roce/capture.h"

#include "drivers/common/roce/frame.h"
#include "util/cancel.h"
#include "util/log.h"

#include <fcntl.h>
#include <unistd.h>

#define NANOSECOND_MAGIC 0xa1b23c4d
#define LINKTYPE_ETHERNET 1
#define SNAPSHOT_LENGTH 65535
#define MAX_PAYLOAD 8192u

/*
 * The two headers of a pcap file, in the writer's byte order. libpcap would bring the system's
 * D-Bus, systemd and compression libraries into programs that have their own.
 */
struct file_header {
	uint32_t magic;
	uint16_t major_version, minor_version;
	uint32_t reserved[2], snapshot_length, link_type;
};

struct record_header {
	uint32_t seconds, nanoseconds, captured_length, length;
};

struct rvt_capture {
	pthread_mutex_t mutex;
	FILE *file;
	bool failed;
};

static FILE *create_file(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "w");

	if (fd >= 0 && !file)
		close(fd);
	return file;
}

int rvt_capture_open(const char *path, struct rvt_capture **result)
{
	static const struct file_header header = {NANOSECOND_MAGIC, 2, 4, {0}, SNAPSHOT_LENGTH,
						  LINKTYPE_ETHERNET};
	struct rvt_capture *capture = calloc(1, sizeof(*capture));

	if (!capture)
		return rvt_fail(ENOMEM, "cannot write pcap=%s: out of memory", path);
	pthread_mutex_init(&capture->mutex, NULL);
	capture->file = create_file(path);
	if (!capture->file || !fwrite(&header, sizeof(header), 1, capture->file) ||
	    fflush(capture->file)) {
		int error = errno;

		rvt_capture_close(capture);
		return rvt_fail(error, "cannot write pcap=%s: %s", path, strerror(error));
	}
	*result = capture;
	return 0;
}

void rvt_capture_close(struct rvt_capture *capture)
{
	if (!capture)
		return;
	if (capture->file)
		fclose(capture->file);
	pthread_mutex_destroy(&capture->mutex);
	free(capture);
}

static bool write_record(FILE *file, const void *frame, uint32_t length)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return fwrite(&(struct record_header){now.tv_sec, now.tv_nsec, length, length},
		      sizeof(struct record_header), 1, file) &&
	       fwrite(frame, 1, length, file) == length && !fflush(file);
}

void rvt_capture_frame(struct rvt_capture *capture, const void *frame, uint32_t length)
{
	RVT_NO_CANCEL();

	pthread_mutex_lock(&capture->mutex);
	if (!capture->failed && !write_record(capture->file, frame, length)) {
		capture->failed = true;
		rvt_log(RVT_LOG_WARNING, "the pcap= file ends here: %s", strerror(errno));
	}
	pthread_mutex_unlock(&capture->mutex);
}

static struct rte_ether_addr made_up_mac(const union ibv_gid *gid)
{
	const uint8_t *low = rvt_gid_ipv4_bytes(gid);

	return (struct rte_ether_addr){
		{RTE_ETHER_LOCAL_ADMIN_ADDR, 0, low[0], low[1], low[2], low[3]}};
}

static void record_packet(struct rvt_capture *capture, const union ibv_gid *gid,
			  const struct rvt_path *path, const struct rvt_tx_packet *packet)
{
	struct rvt_frame_source source = {.gid = gid, .mac = made_up_mac(gid)};
	struct rte_ether_addr destination = made_up_mac(&path->attr.grh.dgid);
	uint8_t frame[MAX_PAYLOAD + RVT_FRAME_OVERHEAD];
	struct rvt_frame_template template;
	uint32_t length;

	rvt_frame_template_init(&template, path, &source);
	memcpy(template.bytes, &destination, sizeof(destination));
	length = rvt_frame_build(frame, &template, packet);
	if (length)
		rvt_capture_frame(capture, frame, length);
}

void rvt_capture_sent(struct rvt_capture *capture, const union ibv_gid *source,
		      const struct rvt_tx_packet *packet)
{
	struct rvt_tx_packet cut = *packet;

	cut.payload_length = cut.piece_count = 0;
	while (cut.piece_count < packet->piece_count && cut.payload_length < MAX_PAYLOAD) {
		struct rvt_piece *piece = &cut.piece[cut.piece_count++];

		piece->length = RTE_MIN(piece->length, MAX_PAYLOAD - cut.payload_length);
		cut.payload_length += piece->length;
	}
	record_packet(capture, source, packet->path, &cut);
}

void rvt_capture_received(struct rvt_capture *capture, const struct rvt_rx_packet *packet,
			  uint32_t header_length)
{
	const struct rvt_origin *origin = &packet->origin;
	struct rvt_path path = {
		.attr.grh = {.dgid = origin->dgid,
			     .flow_label = origin->flow_label,
			     .hop_limit = origin->hop_limit,
			     .traffic_class = origin->traffic_class},
	};
	struct rvt_tx_packet copy = {.header_length = header_length, .piece_count = 1};

	if (header_length < RVT_BTH_SIZE || header_length > RVT_MAX_HEADER ||
	    header_length > packet->length)
		return;
	memcpy(copy.header, packet->header, header_length);
	copy.payload_length = RTE_MIN(packet->length - header_length, MAX_PAYLOAD);
	copy.piece[0].addr = (void *)(packet->payload ?: packet->header + header_length);
	copy.piece[0].length = copy.payload_length;
	record_packet(capture, &origin->sgid, &path, &copy);
}
