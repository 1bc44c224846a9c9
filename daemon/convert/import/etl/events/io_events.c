/* Disks, memory, files, the network and the registry. */
#include "convert/decode/layout_notation.h"
#include "convert/import/etl/events/known_events.h"

/* Version 3 has moved the thread behind the pointers. */
#define FILE_REQUEST                                      \
	POINTER("IrpPtr"), SIZE("ThreadID", .before = 3), \
	{                                                 \
		"FileObject", LAYOUT_POINTER              \
	}
#define THREAD                                     \
	{                                          \
		"ThreadID", LAYOUT_U32, .since = 3 \
	}

static const struct layout_field transfer[] = {
	U32("DiskNumber"),  HEX32("IrpFlags"),		U32("TransferSize"),	    U32(NULL), U64("ByteOffset"),
	POINTER("FileKey"), POINTER("Irp", .since = 2), U64("HighResResponseTime"), THREAD,    {0}};
static const struct layout_field request[] = {POINTER("Irp"), THREAD, {0}};
static const struct layout_field fault[] = {POINTER("VirtualAddress"), POINTER("ProgramCounter"), {0}};
static const struct layout_field region[] = {
	POINTER("BaseAddress"), SIZE("RegionSize"), U32("ProcessID"), HEX32("Flags"), {0}};
static const struct layout_field file_name[] = {POINTER("FileKey"), TEXT16("FileName"), {0}};
static const struct layout_field file_operation[] = {FILE_REQUEST, POINTER("FileKey"), THREAD, {0}};
static const struct layout_field file_transfer[] = {
	U64("Offset"), FILE_REQUEST, POINTER("FileKey"), THREAD, U32("IoSize"), HEX32("IoFlags"), {0}};
static const struct layout_field file_information[] = {FILE_REQUEST, POINTER("FileKey"), POINTER("ExtraInfo"),
						       THREAD,	     U32("InfoClass"),	 {0}};
static const struct layout_field folder[] = {
	FILE_REQUEST,	  POINTER("FileKey"), THREAD, U32("Length"), U32("InfoClass"),
	U32("FileIndex"), TEXT16("FileName"), {0}};
#define PACKET(address)                                                                                      \
	U32("ProcessID"), U32("size"), {"daddr", address}, {"saddr", address}, PORT("dport"), PORT("sport"), \
	{                                                                                                    \
		0                                                                                            \
	}
static const struct layout_field packet[] = {PACKET(LAYOUT_IPV4)}, packet_6[] = {PACKET(LAYOUT_IPV6)};
static const struct layout_field registry[] = {I64("InitialTime"),   HEX32("Status"),	U32("Index"),
					       POINTER("KeyHandle"), TEXT16("KeyName"), {0}};
static const struct layout_field message[] = {U32("MessageID"), {0}};

const struct etl_known_event etl_io_events[] = {
	{0x010a, "DiskIO/Read", transfer},
	{0x010b, "DiskIO/Write", transfer},
	{0x010c, "DiskIO/ReadInit", request},
	{0x010d, "DiskIO/WriteInit", request},
	{0x010e, "DiskIO/FlushBuffers",
	 LAYOUT_TABLE(U32("DiskNumber"), HEX32("IrpFlags"), U64("HighResResponseTime"), POINTER("Irp"), THREAD)},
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
	 LAYOUT_TABLE(U64("InitialTime"), U64("ReadOffset"), POINTER("VirtualAddress"), POINTER("FileKey"),
		      U32("ThreadID"), U32("ByteCount"))},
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
	 LAYOUT_TABLE(FILE_REQUEST, THREAD, HEX32("CreateOptions"), HEX32("FileAttributes"), HEX32("ShareAccess"),
		      TEXT16("FileName"))},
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
	{0x044c, "FileIO/OperationEnd", LAYOUT_TABLE(POINTER("IrpPtr"), POINTER("ExtraInfo"), HEX32("NtStatus"))},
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
	{0x1a25, "ALPC/ALPCUnwait", LAYOUT_TABLE(HEX32("Status"))},
	{0},
};
