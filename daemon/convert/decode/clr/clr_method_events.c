/* Methods, and the compiler's work on them. */
#include "convert/decode/clr/clr_events.h"
#include "convert/decode/layout_notation.h"

/* Runs of fields that several events have. */
#define NAMES(role, signature)                         \
	TEXT16(role "Namespace"), TEXT16(role "Name"), \
	{                                              \
		role signature, LAYOUT_TEXT16          \
	}
#define COMPILED(from, to) \
	NAMES("MethodBeingCompiled", "NameSignature"), NAMES(from, "NameSignature"), NAMES(to, "NameSignature")
#define INLINING COMPILED("Inliner", "Inlinee")
#define TAIL_CALL                              \
	COMPILED("Caller", "Callee"),          \
	{                                      \
		"TailPrefix", LAYOUT_BOOLEAN32 \
	}
#define CODE                                                                                                        \
	HEX64("MethodID"), HEX64("ModuleID"), HEX64("MethodStartAddress"), U32("MethodSize"), HEX32("MethodToken"), \
	{                                                                                                           \
		"MethodFlags", LAYOUT_U32, .flags = method_flags                                                    \
	}

static const struct layout_constant method_flags[] = {{1, "Dynamic"}, {2, "Generic"},	 {4, "HasSharedGenericCode"},
						      {8, "Jitted"},  {16, "JitHelper"}, {0}};

static const struct layout_field method[] = {CODE, CLR_INSTANCE(1), U64("ReJITID", .since = 2), {0}};
static const struct layout_field named_method[] = {
	CODE, NAMES("Method", "Signature"), CLR_INSTANCE(1), U64("ReJITID", .since = 2), {0}};
static const struct layout_field offsets[] = {HEX64("MethodID"),
					      U64("ReJITID"),
					      U8("MethodExtent"),
					      U16("CountOfMapEntries"),
					      COUNTED("ILOffsets", 3, LAYOUT_I32),
					      COUNTED("NativeOffsets", 3, LAYOUT_U32),
					      CLR_INSTANCE(0),
					      U64("ILVersionID", .since = 1),
					      {0}};
static const struct layout_field tiers[] = {CLR_INSTANCE(0), HEX32("Flags"), {0}};

const struct clr_event clr_method_events[] = {
	{CLR_RUNTIME, 72, "Method/MethodDetails",
	 LAYOUT_TABLE(HEX64("MethodID"), HEX64("TypeID"), HEX32("MethodToken"), U32("TypeParameterCount"),
		      HEX64("LoaderModuleID"), COUNTED("TypeParameters", 3, LAYOUT_HEX64))},
	{CLR_RUNTIME, 88, "ILStub/StubGenerated",
	 LAYOUT_TABLE(CLR_INSTANCE(0), HEX64("ModuleID"), HEX64("StubMethodID"), HEX32("StubFlags"),
		      HEX32("ManagedInteropMethodToken"), NAMES("ManagedInteropMethod", "Signature"),
		      TEXT16("NativeMethodSignature"), TEXT16("StubMethodSignature"), TEXT16("StubMethodILCode"))},
	{CLR_RUNTIME, 89, "ILStub/StubCacheHit",
	 LAYOUT_TABLE(CLR_INSTANCE(0), HEX64("ModuleID"), HEX64("StubMethodID"), HEX32("ManagedInteropMethodToken"),
		      NAMES("ManagedInteropMethod", "Signature"))},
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
	 LAYOUT_TABLE(HEX64("MethodID"), HEX64("ModuleID"), HEX32("MethodToken"), U32("MethodILSize"),
		      NAMES("Method", "Signature"), CLR_INSTANCE(1))},
	{CLR_RUNTIME, 146, "Method/MemoryAllocatedForJitCode",
	 LAYOUT_TABLE(HEX64("MethodID"), HEX64("ModuleID"), U64("JitHotCodeRequestSize"), U64("JitRODataRequestSize"),
		      U64("AllocatedSizeForJitCode"), HEX32("JitAllocFlag"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 159, "Method/R2RGetEntryPoint",
	 LAYOUT_TABLE(HEX64("MethodID"), NAMES("Method", "Signature"), HEX64("EntryPoint"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 160, "Method/R2RGetEntryPointStart", LAYOUT_TABLE(HEX64("MethodID"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 185, "Method/InliningSucceeded", LAYOUT_TABLE(INLINING, CLR_INSTANCE(0))},
	{CLR_RUNTIME, 186, "Method/InliningFailedAnsi",
	 LAYOUT_TABLE(INLINING, BOOLEAN32("FailAlways"), TEXT8("FailReason"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 188, "Method/TailCallSucceeded", LAYOUT_TABLE(TAIL_CALL, U32("TailCallType"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 189, "Method/TailCallFailedAnsi", LAYOUT_TABLE(TAIL_CALL, TEXT8("FailReason"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 190, "Method/ILToNativeMap", offsets},
	{CLR_RUNTIME, 191, "Method/TailCallFailed", LAYOUT_TABLE(TAIL_CALL, TEXT16("FailReason"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 192, "Method/InliningFailed",
	 LAYOUT_TABLE(INLINING, BOOLEAN32("FailAlways"), TEXT16("FailReason"), CLR_INSTANCE(0))},
	{CLR_RUNTIME, 280, "TieredCompilation/Settings", tiers},
	{CLR_RUNTIME, 281, "TieredCompilation/Pause", clr_instance_only},
	{CLR_RUNTIME, 282, "TieredCompilation/Resume", LAYOUT_TABLE(CLR_INSTANCE(0), U32("NewMethodCount"))},
	{CLR_RUNTIME, 283, "TieredCompilation/BackgroundJitStart",
	 LAYOUT_TABLE(CLR_INSTANCE(0), U32("PendingMethodCount"))},
	{CLR_RUNTIME, 284, "TieredCompilation/BackgroundJitStop",
	 LAYOUT_TABLE(CLR_INSTANCE(0), U32("PendingMethodCount"), U32("JittedMethodCount"))},
	{CLR_RUNTIME, 298, "JitInstrumentationData/InstrumentationDataVerbose",
	 LAYOUT_TABLE(CLR_INSTANCE(0), HEX32("MethodFlags"), U32("DataSize"), HEX64("MethodID"), HEX64("ModuleID"),
		      HEX32("MethodToken"), NAMES("Method", "Signature"), {"Data", LAYOUT_REST})},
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
