/* sales COUNT: registers a user event, prints "ready", and after a line of input writes so many EventHeader events.
 * The nth is a Sale with the price n - 5 and the item "tea". Older kernel headers lack the interface, so it is here. */
#include "marker.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

struct __attribute__((packed)) registration {
	uint32_t size;
	uint8_t enable_bit, enable_size;
	uint16_t flags;
	uint64_t enable_address, declaration;
	uint32_t write_index;
};

#define REGISTER_EVENT _IOWR('*', 0, struct registration *)

/* The event's name, and each field's name and encoding: 32 bits shown as signed, and a string that ends with NUL. */
#define DESCRIPTION "Sale\0price\0\x84\x02item\0\x07"

enum { HAS_64_BIT_POINTERS = 1, IS_LITTLE_ENDIAN = 2, HAS_EXTENSION = 4, LEVEL_INFO = 4, EXTENSION_METADATA = 1 };

struct __attribute__((packed)) sale {
	uint8_t flags, version;
	uint16_t id, tag;
	uint8_t opcode, level;
	uint16_t extension_size, extension_kind;
	char description[sizeof(DESCRIPTION) - 1];
	int32_t price;
	char item[4];
};

static volatile uint32_t is_enabled;

FRAME static void sell(int fd, uint32_t write_index, int price)
{
	struct sale sale = {.flags = HAS_64_BIT_POINTERS | IS_LITTLE_ENDIAN | HAS_EXTENSION,
			    .level = LEVEL_INFO,
			    .extension_size = sizeof(sale.description),
			    .extension_kind = EXTENSION_METADATA,
			    .description = DESCRIPTION,
			    .price = price,
			    .item = "tea"};
	struct iovec parts[] = {{&write_index, sizeof(write_index)}, {&sale, sizeof(sale)}};

	require(!is_enabled || writev(fd, parts, 2) > 0, "writev");
}

int main(int argument_count, char **arguments)
{
	static const char declaration[] =
		"Shop_L4K1 u8 eventheader_flags; u8 version; u16 id; u16 tag; u8 opcode; u8 level";
	struct registration registration = {.size = sizeof(registration),
					    .enable_size = sizeof(is_enabled),
					    .enable_address = (uintptr_t)&is_enabled,
					    .declaration = (uintptr_t)declaration};
	int fd = open("/sys/kernel/tracing/user_events_data", O_RDWR);

	require(argument_count == 2, "usage: sales COUNT");
	require(fd >= 0 && !ioctl(fd, REGISTER_EVENT, &registration), "registering the event");
	puts("ready");
	fflush(stdout);
	getchar();
	for (int number = 0; number < strtol(arguments[1], NULL, 10); number++)
		sell(fd, registration.write_index, number - 5);
	return 0;
}
