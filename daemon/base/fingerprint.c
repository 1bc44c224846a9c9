#include "base/fingerprint.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct fingerprint fingerprint_of(struct bytes bytes)
{
	XXH128_hash_t hash = XXH3_128bits(bytes.size ? bytes.data : (const uint8_t *)"", bytes.size);

	return (struct fingerprint){hash.low64, hash.high64};
}

struct fingerprint fingerprint_with_seed(struct bytes bytes, uint64_t seed)
{
	XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.size ? bytes.data : (const uint8_t *)"", bytes.size, seed);

	return (struct fingerprint){hash.low64, hash.high64};
}

struct fingerprint fingerprint_extend(struct fingerprint before, struct bytes bytes)
{
	const struct fingerprint both[] = {before, fingerprint_of(bytes)};
	XXH128_hash_t hash = XXH3_128bits(both, sizeof(both));

	return (struct fingerprint){hash.low64, hash.high64};
}
