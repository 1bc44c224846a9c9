#pragma once

#include "base/cursor.h"

/* Makes a session's folder of the pieces that tests/makers/spool.py writes, and opens it. */
int session_from_pieces(struct bytes pieces);
