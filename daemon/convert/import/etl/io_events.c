/* Disks, memory, files, the network and the registry. */
#include "convert/import/etl/known_events.h"

/* Version 3 has moved the thread behind the pointers. */
#define FILE_REQUEST                                                        \
	{"IrpPtr", LAYOUT_POINTER}, {"ThreadID", LAYOUT_SIZE, .before = 3}, \
	{                                                                   \
		"FileObject", LAYOUT_POINTER                                \
	}
#define THREAD                                     \
	{                                          \
		"ThreadID", LAYOUT_U32, .since = 3 \
	}

static const struct layout_field transfer[] = {{"DiskNumber", LAYOUT_U32},
					       {"IrpFlags", LAYOUT_HEX32},
					       {"TransferSize", LAYOUT_U32},
					       {NULL, LAYOUT_U32},
					       {"ByteOffset", LAYOUT_U64},
					       {"FileKey", LAYOUT_POINTER},
					       {"Irp", LAYOUT_POINTER, .since = 2},
					       {"HighResResponseTime", LAYOUT_U64},
					       THREAD,
					       {0}};
static const struct layout_field request[] = {{"Irp", LAYOUT_POINTER}, THREAD, {0}};
static const struct layout_field fault[] = {
	{"VirtualAddress", LAYOUT_POINTER}, {"ProgramCounter", LAYOUT_POINTER}, {0}};
static const struct layout_field region[] = {{"BaseAddress", LAYOUT_POINTER},
					     {"RegionSize", LAYOUT_SIZE},
					     {"ProcessID", LAYOUT_U32},
					     {"Flags", LAYOUT_HEX32},
					     {0}};
static const struct layout_field file_name[] = {{"FileKey", LAYOUT_POINTER}, {"FileName", LAYOUT_TEXT16}, {0}};
static const struct layout_field file_operation[] = {FILE_REQUEST, {"FileKey", LAYOUT_POINTER}, THREAD, {0}};
static const struct layout_field file_transfer[] = {
	{"Offset", LAYOUT_U64},	   FILE_REQUEST, {"FileKey", LAYOUT_POINTER}, THREAD, {"IoSize", LAYOUT_U32},
	{"IoFlags", LAYOUT_HEX32}, {0}};
static const struct layout_field file_information[] = {
	FILE_REQUEST, {"FileKey", LAYOUT_POINTER}, {"ExtraInfo", LAYOUT_POINTER},
	THREAD,	      {"InfoClass", LAYOUT_U32},   {0}};
static const struct layout_field folder[] = {FILE_REQUEST,
					     {"FileKey", LAYOUT_POINTER},
					     THREAD,
					     {"Length", LAYOUT_U32},
					     {"InfoClass", LAYOUT_U32},
					     {"FileIndex", LAYOUT_U32},
					     {"FileName", LAYOUT_TEXT16},
					     {0}};
#define PACKET(address)                                                                          \
	{"ProcessID", LAYOUT_U32}, {"size", LAYOUT_U32}, {"daddr", address}, {"saddr", address}, \
		{"dport", LAYOUT_PORT}, {"sport", LAYOUT_PORT},                                  \
	{                                                                                        \
		0                                                                                \
	}
static const struct layout_field packet[] = {PACKET(LAYOUT_IPV4)}, packet_6[] = {PACKET(LAYOUT_IPV6)};
static const struct layout_field registry[] = {{"InitialTime", LAYOUT_I64}, {"Status", LAYOUT_HEX32},
					       {"Index", LAYOUT_U32},	    {"KeyHandle", LAYOUT_POINTER},
					       {"KeyName", LAYOUT_TEXT16},  {0}};
static const struct layout_field message[] = {{"MessageID", LAYOUT_U32}, {0}};

const struct etl_known_event etl_io_events[] = {
	{0x010a, "DiskIO/Read", transfer},
	{0x010b, "DiskIO/Write", transfer},
	{0x010c, "DiskIO/ReadInit", request},
	{0x010d, "DiskIO/WriteInit", request},
	{0x010e, "DiskIO/FlushBuffers",
	 LAYOUT_TABLE({"DiskNumber", LAYOUT_U32}, {"IrpFlags", LAYOUT_HEX32}, {"HighResResponseTime", LAYOUT_U64},
		      {"Irp", LAYOUT_POINTER}, THREAD)},
	{0x010f, "DiskIO/FlushInit", request},
	{0x0122, "DiskIO/DriverMajorFunctionCall"},
	{0x0123, "DiskIO/DriverMajorFunctionReturn"},
	{0x0125, "DiskIO/DriverCompletionRoutine"},
	{0x0134, "DiskIO/DriverCompleteRequest"},
	{0x0135, "DiskIO/DriverCompleteRequestReturn"},
	{0x020a, "Memory/TransitionFault", fault},
	{0x020b, "Memory/DemandZeroFault", fault},
	{0x020c, "Memory/CopyOnWrite", fault},
	{0x020d, "Memory/GuardMemory", fault},
	{0x020e, "Memory/HardPageFault", fault},
	{0x020f, "Memory/AccessViolation", fault},
	{0x0220, "Memory/HardFault",
	 LAYOUT_TABLE({"InitialTime", LAYOUT_U64}, {"ReadOffset", LAYOUT_U64}, {"VirtualAddress", LAYOUT_POINTER},
		      {"FileKey", LAYOUT_POINTER}, {"ThreadID", LAYOUT_U32}, {"ByteCount", LAYOUT_U32})},
	{0x0262, "Memory/VirtualAlloc", region},
	{0x0263, "Memory/VirtualFree", region},
	{0x0270, "Memory/SystemMemInfo"},
	{0x0280, "Memory/VirtualAllocDCStart", region},
	{0x0281, "Memory/VirtualAllocDCStop", region},
	{0x0400, "FileIO/Name", file_name},
	{0x0420, "FileIO/FileCreate", file_name},
	{0x0423, "FileIO/FileDelete", file_name},
	{0x0424, "FileIO/FileRundown", file_name},
	{0x0425, "FileIO/MapFile"},
	{0x0426, "FileIO/UnmapFile"},
	{0x0427, "FileIO/MapFileDCStart"},
	{0x0428, "FileIO/MapFileDCStop"},
	{0x0440, "FileIO/Create",
	 LAYOUT_TABLE(FILE_REQUEST, THREAD, {"CreateOptions", LAYOUT_HEX32}, {"FileAttributes", LAYOUT_HEX32},
		      {"ShareAccess", LAYOUT_HEX32}, {"FileName", LAYOUT_TEXT16})},
	{0x0441, "FileIO/Cleanup", file_operation},
	{0x0442, "FileIO/Close", file_operation},
	{0x0443, "FileIO/Read", file_transfer},
	{0x0444, "FileIO/Write", file_transfer},
	{0x0445, "FileIO/SetInfo", file_information},
	{0x0446, "FileIO/Delete", file_information},
	{0x0447, "FileIO/Rename", file_information},
	{0x0448, "FileIO/DirEnum", folder},
	{0x0449, "FileIO/Flush", file_operation},
	{0x044a, "FileIO/QueryInfo", file_information},
	{0x044b, "FileIO/FSControl", file_information},
	{0x044c, "FileIO/OperationEnd",
	 LAYOUT_TABLE({"IrpPtr", LAYOUT_POINTER}, {"ExtraInfo", LAYOUT_POINTER}, {"NtStatus", LAYOUT_HEX32})},
	{0x044d, "FileIO/DirNotify", folder},
	{0x060a, "TcpIp/Send", packet},
	{0x060b, "TcpIp/Recv", packet},
	{0x060c, "TcpIp/Connect", packet},
	{0x060d, "TcpIp/Disconnect", packet},
	{0x060e, "TcpIp/Retransmit", packet},
	{0x060f, "TcpIp/Accept", packet},
	{0x0610, "TcpIp/Reconnect", packet},
	{0x0612, "TcpIp/TCPCopy", packet},
	{0x061a, "TcpIp/SendIPV6", packet_6},
	{0x061b, "TcpIp/RecvIPV6", packet_6},
	{0x061c, "TcpIp/ConnectIPV6", packet_6},
	{0x061d, "TcpIp/DisconnectIPV6", packet_6},
	{0x061e, "TcpIp/RetransmitIPV6", packet_6},
	{0x061f, "TcpIp/AcceptIPV6", packet_6},
	{0x0620, "TcpIp/ReconnectIPV6", packet_6},
	{0x0622, "TcpIp/TCPCopyIPV6", packet_6},
	{0x080a, "UdpIp/Send", packet},
	{0x080b, "UdpIp/Recv", packet},
	{0x081a, "UdpIp/SendIPV6", packet_6},
	{0x081b, "UdpIp/RecvIPV6", packet_6},
	{0x090a, "Registry/Create", registry},
	{0x090b, "Registry/Open", registry},
	{0x090c, "Registry/Delete", registry},
	{0x090d, "Registry/Query", registry},
	{0x090e, "Registry/SetValue", registry},
	{0x090f, "Registry/DeleteValue", registry},
	{0x0910, "Registry/QueryValue", registry},
	{0x0911, "Registry/EnumerateKey", registry},
	{0x0912, "Registry/EnumerateValueKey", registry},
	{0x0913, "Registry/QueryMultipleValue", registry},
	{0x0914, "Registry/SetInformation", registry},
	{0x0915, "Registry/Flush", registry},
	{0x0916, "Registry/KCBCreate", registry},
	{0x0917, "Registry/KCBDelete", registry},
	{0x0918, "Registry/KCBRundownBegin", registry},
	{0x0919, "Registry/KCBRundownEnd", registry},
	{0x091a, "Registry/Virtualize", registry},
	{0x091b, "Registry/Close", registry},
	{0x1a21, "ALPC/ALPCSendMessage", message},
	{0x1a22, "ALPC/ALPCReceiveMessage", message},
	{0x1a23, "ALPC/ALPCWaitForReply", message},
	{0x1a24, "ALPC/ALPCWaitForNewMessage"},
	{0x1a25, "ALPC/ALPCUnwait", LAYOUT_TABLE({"Status", LAYOUT_HEX32})},
	{0},
};
