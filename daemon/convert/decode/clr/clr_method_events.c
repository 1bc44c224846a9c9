/* Methods, and the compiler's work on them. */
#include "convert/decode/clr/clr_events.h"

/* Runs of fields that several events have. */
#define NAMES(role, signature)                                           \
	{role "Namespace", LAYOUT_TEXT16}, {role "Name", LAYOUT_TEXT16}, \
	{                                                                \
		role signature, LAYOUT_TEXT16                            \
	}
#define COMPILED(from, to) \
	NAMES("MethodBeingCompiled", "NameSignature"), NAMES(from, "NameSignature"), NAMES(to, "NameSignature")
#define INLINING COMPILED("Inliner", "Inlinee")
#define TAIL_CALL                              \
	COMPILED("Caller", "Callee"),          \
	{                                      \
		"TailPrefix", LAYOUT_BOOLEAN32 \
	}
#define CODE                                                                                          \
	{"MethodID", LAYOUT_HEX64}, {"ModuleID", LAYOUT_HEX64}, {"MethodStartAddress", LAYOUT_HEX64}, \
		{"MethodSize", LAYOUT_U32}, {"MethodToken", LAYOUT_HEX32},                            \
	{                                                                                             \
		"MethodFlags", LAYOUT_U32, .flags = method_flags                                      \
	}

static const struct layout_constant method_flags[] = {{1, "Dynamic"}, {2, "Generic"},	 {4, "HasSharedGenericCode"},
						      {8, "Jitted"},  {16, "JitHelper"}, {0}};

static const struct layout_field method[] = {CODE, CLR_INSTANCE(1), {"ReJITID", LAYOUT_U64, .since = 2}, {0}};
static const struct layout_field named_method[] = {
	CODE, NAMES("Method", "Signature"), CLR_INSTANCE(1), {"ReJITID", LAYOUT_U64, .since = 2}, {0}};
static const struct layout_field offsets[] = {
	{"MethodID", LAYOUT_HEX64},
	{"ReJITID", LAYOUT_U64},
	{"MethodExtent", LAYOUT_U8},
	{"CountOfMapEntries", LAYOUT_U16},
	{"ILOffsets", LAYOUT_ARRAY_COUNTED, .count = 3, .members = LAYOUT_OF(LAYOUT_I32)},
	{"NativeOffsets", LAYOUT_ARRAY_COUNTED, .count = 3, .members = LAYOUT_OF(LAYOUT_U32)},
	CLR_INSTANCE(0),
	{"ILVersionID", LAYOUT_U64, .since = 1},
	{0}};
static const struct layout_field tiers[] = {CLR_INSTANCE(0), {"Flags", LAYOUT_HEX32}, {0}};

const struct clr_event clr_method_events[] = {
	{CLR_RUNTIME, 72, "Method/MethodDetails",
	 LAYOUT_TABLE({"MethodID", LAYOUT_HEX64}, {"TypeID", LAYOUT_HEX64}, {"MethodToken", LAYOUT_HEX32},
		      {"TypeParameterCount", LAYOUT_U32}, {"LoaderModuleID", LAYOUT_HEX64},
		      {"TypeParameters", LAYOUT_ARRAY_COUNTED, .count = 3, .members = LAYOUT_OF(LAYOUT_HEX64)})},
	{CLR_RUNTIME, 88, "ILStub/StubGenerated",
	 LAYOUT_TABLE(CLR_INSTANCE(0), {"ModuleID", LAYOUT_HEX64}, {"StubMethodID", LAYOUT_HEX64},
		      {"StubFlags", LAYOUT_HEX32}, {"ManagedInteropMethodToken", LAYOUT_HEX32},
		      NAMES("ManagedInteropMethod", "Signature"), {"NativeMethodSignature", LAYOUT_TEXT16},
		      {"StubMethodSignature", LAYOUT_TEXT16}, {"StubMethodILCode", LAYOUT_TEXT16})},
	{CLR_RUNTIME, 89, "ILStub/StubCacheHit",
	 LAYOUT_TABLE(CLR_INSTANCE(0), {"ModuleID", LAYOUT_HEX64}, {"StubMethodID", LAYOUT_HEX64},
		      {"ManagedInteropMethodToken", LAYOUT_HEX32}, NAMES("ManagedInteropMethod", "Signature"))},
	{CLR_RUNTIME, 135, "Method/DCStartCompleteV2", clr_no_fields},
	{CLR_RUNTIME, 136, "Method/DCStopCompleteV2", clr_no_fields},
	{CLR_RUNTIME, 137, "Method/DCStartV2", method, CLR_METHOD},
	{CLR_RUNTIME, 138, "Method/DCStopV2", method, CLR_METHOD},
	{CLR_RUNTIME, 139, "Method/DCStartVerboseV2", named_method, CLR_METHOD},
	{CLR_RUNTIME, 140, "Method/DCStopVerboseV2", named_method, CLR_METHOD},
	{CLR_RUNTIME, 141, "Method/Load", method, CLR_METHOD},
	{CLR_RUNTIME, 142, "Method/Unload", method, CLR_METHOD_END},
	{CLR_RUNTIME, 143, "Method/LoadVerbose", named_method, CLR_METHOD},
	{CLR_RUNTIME, 144, "Method/UnloadVerbose", named_method, CLR_METHOD_END},
	{CLR_RUNTIME, 145, "Method/JittingStarted",
	 LAYOUT_TABLE({"MethodID", LAYOUT_HEX64}, {"ModuleID", LAYOUT_HEX64}, {"MethodToken", LAYOUT_HEX32},
		      {"MethodILSize", LAYOUT_U32}, NAMES("Method", "Signature"), CLR_INSTANCE(1))},
	{CLR_RUNTIME, 146, "Method/MemoryAllocatedForJitCode",
	 LAYOUT_TABLE({"MethodID", LAYOUT_HEX64}, {"ModuleID", LAYOUT_HEX64}, {"JitHotCodeRequestSize", LAYOUT_U64},
		      {"JitRODataRequestSize", LAYOUT_U64}, {"AllocatedSizeForJitCode", LAYOUT_U64},
		      {"JitAllocFlag", LAYOUT_HEX32}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 159, "Method/R2RGetEntryPoint",
	 LAYOUT_TABLE({"MethodID", LAYOUT_HEX64}, NAMES("Method", "Signature"), {"EntryPoint", LAYOUT_HEX64},
		      CLR_INSTANCE(0))},
	{CLR_RUNTIME, 160, "Method/R2RGetEntryPointStart", LAYOUT_TABLE({"MethodID", LAYOUT_HEX64}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 185, "Method/InliningSucceeded", LAYOUT_TABLE(INLINING, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 186, "Method/InliningFailedAnsi",
	 LAYOUT_TABLE(INLINING, {"FailAlways", LAYOUT_BOOLEAN32}, {"FailReason", LAYOUT_TEXT8}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 188, "Method/TailCallSucceeded",
	 LAYOUT_TABLE(TAIL_CALL, {"TailCallType", LAYOUT_U32}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 189, "Method/TailCallFailedAnsi",
	 LAYOUT_TABLE(TAIL_CALL, {"FailReason", LAYOUT_TEXT8}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 190, "Method/ILToNativeMap", offsets},
	{CLR_RUNTIME, 191, "Method/TailCallFailed",
	 LAYOUT_TABLE(TAIL_CALL, {"FailReason", LAYOUT_TEXT16}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 192, "Method/InliningFailed",
	 LAYOUT_TABLE(INLINING, {"FailAlways", LAYOUT_BOOLEAN32}, {"FailReason", LAYOUT_TEXT16}, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 280, "TieredCompilation/Settings", tiers},
	{CLR_RUNTIME, 281, "TieredCompilation/Pause", clr_instance_only},
	{CLR_RUNTIME, 282, "TieredCompilation/Resume", LAYOUT_TABLE(CLR_INSTANCE(0), {"NewMethodCount", LAYOUT_U32})},
	{CLR_RUNTIME, 283, "TieredCompilation/BackgroundJitStart",
	 LAYOUT_TABLE(CLR_INSTANCE(0), {"PendingMethodCount", LAYOUT_U32})},
	{CLR_RUNTIME, 284, "TieredCompilation/BackgroundJitStop",
	 LAYOUT_TABLE(CLR_INSTANCE(0), {"PendingMethodCount", LAYOUT_U32}, {"JittedMethodCount", LAYOUT_U32})},
	{CLR_RUNTIME, 298, "JitInstrumentationData/InstrumentationDataVerbose",
	 LAYOUT_TABLE(CLR_INSTANCE(0), {"MethodFlags", LAYOUT_HEX32}, {"DataSize", LAYOUT_U32},
		      {"MethodID", LAYOUT_HEX64}, {"ModuleID", LAYOUT_HEX64}, {"MethodToken", LAYOUT_HEX32},
		      NAMES("Method", "Signature"), {"Data", LAYOUT_REST})},
	{CLR_RUNDOWN, 141, "Method/DCStart", method, CLR_METHOD},
	{CLR_RUNDOWN, 142, "Method/DCStop", method, CLR_METHOD},
	{CLR_RUNDOWN, 143, "Method/DCStartVerbose", named_method, CLR_METHOD},
	{CLR_RUNDOWN, 144, "Method/DCStopVerbose", named_method, CLR_METHOD},
	{CLR_RUNDOWN, 145, "Method/DCStartComplete", clr_later_instance_only},
	{CLR_RUNDOWN, 146, "Method/DCStopComplete", clr_later_instance_only, CLR_RUNDOWN_END},
	{CLR_RUNDOWN, 147, "Method/DCStartInit", clr_later_instance_only},
	{CLR_RUNDOWN, 148, "Method/DCStopInit", clr_later_instance_only},
	{CLR_RUNDOWN, 149, "Method/ILToNativeMapDCStart", offsets},
	{CLR_RUNDOWN, 150, "Method/ILToNativeMapDCStop", offsets},
	{CLR_RUNDOWN, 280, "TieredCompilationRundown/SettingsDCStart", tiers},
	{0},
};
