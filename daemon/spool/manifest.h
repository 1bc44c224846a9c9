/* A session's manifest: the object that `tracectl list --json` prints for it, with the format version and the owner. */
#pragma once

#include "spool/inventory.h"

#define MANIFEST_NAME "manifest.json"

json_t *manifest_new(const char *name, uint32_t owner_uid, int64_t start_unix_ns);
void manifest_set_start(json_t *manifest, int64_t start_unix_ns);
/* The error for a newer version is ERROR_WRONG_STATE. */
struct error *manifest_parse(struct bytes text, json_t **out);
struct error *manifest_load(int session_folder, json_t **out);
/* While the session runs, it reserves space for the next manifest, so that a full disk cannot hide the losses. */
struct error *manifest_save(int session_folder, const json_t *manifest);
bool manifest_is_running(const json_t *manifest);
/* Says whether its counts are of exactly these segments. They are not while the session runs, nor if a configured one
 * dropped segments in order to start again and then could not. */
bool manifest_is_current(const json_t *manifest, const struct inventory *inventory);
