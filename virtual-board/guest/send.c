// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sends standard input to the host, through virtual-board/qemu/outbox.c.
 *
 * usage: send NUMBER
 */
#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define BASE 0xf09000000

struct outbox {
	char buffer[1 << 20];
	atomic_uint start;
	atomic_uint append;
};

int main(int argc, char **argv)
{
	struct outbox *box;
	ssize_t len;

	if (argc != 2)
		errx(2, "it takes the file's number");
	box = mmap(NULL, sizeof(*box), PROT_READ | PROT_WRITE, MAP_SHARED,
		   open("/dev/mem", O_RDWR), BASE);
	if (box == MAP_FAILED)
		err(1, "/dev/mem");
	box->start = atoi(argv[1]);
	do {
		len = read(STDIN_FILENO, box->buffer, sizeof(box->buffer));
		if (len < 0)
			err(1, "read");
		box->append = len;
	} while (len);
	return 0;
}
