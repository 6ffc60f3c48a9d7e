/* SPDX-License-Identifier: BSD-3-Clause */
/* An MPI program that checks every element that it receives, from one number to a megabyte. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_COUNT (256 * 1024)

static int rank, ranks;

static int element(int from, int to, int index)
{
	return from * 7919 + to * 104729 + index;
}

static void check(const char *call, int index, int actual, int expected)
{
	if (actual == expected)
		return;
	fprintf(stderr, "rank %d: %s gave %d at %d, not %d\n", rank, call, actual, index, expected);
	MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void send_to_each(int *out, int *in, int count)
{
	for (int step = 1; step < ranks; step++) {
		int to = (rank + step) % ranks, from = (rank + ranks - step) % ranks;

		for (int i = 0; i < count; i++)
			out[i] = element(rank, to, count + i);
		MPI_Sendrecv(out, count, MPI_INT, to, step, in, count, MPI_INT, from, step,
			     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		for (int i = 0; i < count; i++)
			check("MPI_Sendrecv", i, in[i], element(from, rank, count + i));
	}
}

static void broadcast(int *data, int count)
{
	int root = count % ranks;

	for (int i = 0; i < count; i++)
		data[i] = rank == root ? element(root, 0, i) : -1;
	MPI_Bcast(data, count, MPI_INT, root, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++)
		check("MPI_Bcast", i, data[i], element(root, 0, i));
}

static void sum(int *out, int *in, int count)
{
	for (int i = 0; i < count; i++)
		out[i] = element(rank, 0, i);
	MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++)
		check("MPI_Allreduce", i, in[i], element(ranks * (ranks - 1) / 2, 0, i * ranks));
}

static void exchange(int *out, int *in, int count)
{
	for (int i = 0; i < ranks * count; i++)
		out[i] = element(rank, i / count, i % count);
	MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, MPI_COMM_WORLD);
	for (int i = 0; i < ranks * count; i++)
		check("MPI_Alltoall", i, in[i], element(i / count, rank, i % count));
}

int main(int argc, char **argv)
{
	int *out, *in;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_Alloc_mem(sizeof(int) * MAX_COUNT * ranks, MPI_INFO_NULL, &out);
	MPI_Alloc_mem(sizeof(int) * MAX_COUNT * ranks, MPI_INFO_NULL, &in);
	for (int count = 1; count <= MAX_COUNT; count *= 64) {
		send_to_each(out, in, count);
		broadcast(out, count);
		sum(out, in, count);
		exchange(out, in, count);
		MPI_Barrier(MPI_COMM_WORLD);
	}
	MPI_Free_mem(out);
	MPI_Free_mem(in);
	return MPI_Finalize();
}
