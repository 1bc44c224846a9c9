#include "spool/digest.h"

#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>
#include <nettle/sha2.h>
#include <stdio.h>
#include <sys/param.h>
#include <xxhash.h>

enum { RESIDENT_SIZE = 4 << 20 };

struct hasher {
	bool skips_sha256;
	struct sha256_ctx sha256;
	XXH3_state_t *xxh3;
};

struct hasher *hasher_new(void)
{
	struct hasher *hasher = NEW(struct hasher);

	sha256_init(&hasher->sha256);
	hasher->xxh3 = XXH3_createState();
	/* Only a lack of memory can fail it. */
	if (XXH3_64bits_reset(hasher->xxh3) != XXH_OK)
		abort();
	return hasher;
}

void hasher_add(struct hasher *hasher, struct bytes block)
{
	if (!hasher->skips_sha256)
		sha256_update(&hasher->sha256, block.size, block.data);
	XXH3_64bits_update(hasher->xxh3, block.data, block.size);
}

void hasher_finish(struct hasher *hasher, struct digest *out)
{
	uint8_t hash[SHA256_DIGEST_SIZE];

	sha256_digest(&hasher->sha256, sizeof(hash), hash);
	AUTO_FREE char *hex = hex_encode((struct bytes){hash, sizeof(hash)});

	memcpy(out->text, hex, sizeof(out->text));
	snprintf(out->checksum, sizeof(out->checksum), "%016" PRIx64, (uint64_t)XXH3_64bits_digest(hasher->xxh3));
}

void hasher_free(struct hasher **hasher)
{
	if (*hasher)
		XXH3_freeState((*hasher)->xxh3);
	free(TAKE(*hasher));
}

static struct digest hash_content(struct bytes content, bool is_mapped, bool skips_sha256)
{
	CLEANUP(hasher_free) struct hasher *hasher = hasher_new();
	struct digest digest;

	hasher->skips_sha256 = skips_sha256;
	for (struct cursor in = cursor_over(content); in.left;) {
		struct bytes block = cursor_take(&in, MIN(in.left, RESIDENT_SIZE));

		hasher_add(hasher, block);
		if (is_mapped && content.size > RESIDENT_SIZE)
			file_release(block);
	}
	hasher_finish(hasher, &digest);
	return digest;
}

bool digest_matches(struct bytes content, bool is_mapped, const char *sha256, const char *checksum)
{
	if (*checksum && !strcmp(hash_content(content, is_mapped, true).checksum, checksum))
		return true;
	/* The damage may be in the checksum, so the name has the last word. */
	return !strcmp(hash_content(content, is_mapped, false).text, sha256);
}
