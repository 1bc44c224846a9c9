/* Takes apart the names that .NET gives its methods in perf maps, and that `dotnet-trace collect-linux` passes on:
 *
 *   instance void [shop] Shop.Cart::Add(int32)[OptimizedTier1]    from the runtime, with or without the tier
 *   Shop.Cart::Add(System.Int32)                                  from the map of a precompiled assembly
 */
#pragma once

#include "base/cursor.h"

struct method_name {
	struct bytes assembly; /* empty in the second form, which is also that of a C++ function */
	struct bytes type, method;
};

/* False for a text of neither form. The parts point into the text. */
bool method_name_read(const char *text, struct method_name *out);
