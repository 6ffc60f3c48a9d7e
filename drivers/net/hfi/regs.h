/* SPDX-License-Identifier: BSD-3-Clause */
/* The HFI1's registers and in-memory formats, as far as this driver uses them. */
#ifndef RVT_HFI_REGS_H
#define RVT_HFI_REGS_H

#include <stdint.h>

#define HFI_BIT(n) (UINT64_C(1) << (n))
#define HFI_BITS(value, high, low) \
	(((uint64_t)(value) >> (low)) & (HFI_BIT((high) - (low) + 1) - 1))

#define HFI_BAR_SIZE (64 << 20)
#define HFI_UNIT_STRIDE 0x100  /* between the registers of two contexts or engines */
#define HFI_USER_STRIDE 0x1000 /* the same, for heads and flow tables */

/* Chip control. */
#define CCE_REVISION 0x000000
#define CCE_REVISION2 0x000008
#define CCE_CTRL 0x000010
#define CCE_CTRL_FREEZE 0x100
#define CCE_CTRL_UNFREEZE 0x200
#define CCE_STATUS 0x000018
#define CCE_STATUS_FROZEN 0xf /* SDMA, receive, send and PIO */
#define CCE_ERR_STATUS 0x000040
#define CCE_DC_CTRL 0x0000b8
#define CCE_INT_MAP 0x110500
#define CCE_INT_MAP_WORDS 96
#define CCE_INT_MASK 0x110900
#define CCE_INT_WORDS 12

/* An error status register is followed by these, except in the 8051's block. */
#define HFI_ERR_MASK 0x8
#define HFI_ERR_CLEAR 0x10

/* Shared by the two HFIs of an ASIC. */
#define ASIC_SBUS_REQUEST 0x400000
#define ASIC_SBUS_EXECUTE 0x400008
#define SBUS_EXECUTE_ONCE 0x1
#define SBUS_EXECUTE_FAST 0x2
#define ASIC_SBUS_RESULT 0x400010
#define SBUS_RESULT_DONE 0x1
#define SBUS_RESULT_VALID 0x2
#define ASIC_SBUS_COUNTERS 0x400018
#define ASIC_SCRATCH 0x400020
#define SCRATCH_THERMAL_READY 0x10000
#define ASIC_MUTEX 0x400040
#define ASIC_THERM_POLL 0x400050
#define ASIC_THERM_STATUS 0x400058
#define THERM_CRITICAL HFI_BIT(15)
#define ASIC_QSFP_IN(hfi) (0x400240 + 0x40 * (hfi))
#define ASIC_QSFP_OE(hfi) (0x400248 + 0x40 * (hfi))
#define ASIC_QSFP_OUT(hfi) (0x400258 + 0x40 * (hfi))
#define QSFP_CLOCK 0x01
#define QSFP_DATA 0x02
#define QSFP_RESET_N 0x04
#define QSFP_PRESENT_N 0x10
#define ASIC_EEP_CTL 0x400300
#define EEP_CTL_RESET 0x004
#define EEP_CTL_FULL_SPEED 0x200
#define ASIC_EEP_COMMAND 0x400308
#define EEP_READ 0x03000000u
#define EEP_WAKE 0xab000000u
#define ASIC_EEP_DATA 0x400310

/* The signature check. */
#define MISC_RSA_R2 0x500000
#define MISC_RSA_SIGNATURE 0x500200
#define MISC_RSA_MODULUS 0x500400
#define MISC_SHA_PRELOAD 0x500a00
#define MISC_RSA_COMMAND 0x500a08
#define RSA_INIT 1
#define RSA_START 2
#define MISC_RSA_MU 0x500a10
#define MISC_FW_CTRL 0x501000
#define FW_CTRL_8051_LOADED 0x2
#define MISC_ERR_STATUS 0x502000
#define MISC_ERR_AUTHENTICATION 0x30

/* The link: its controller (DCC), link control block (LCB) and 8051. */
#define DCC_RESET 0x600000
#define DCC_RESET_LCB 0x01
#define DCC_RESET_TX 0x02
#define DCC_RESET_RX 0x04
#define DCC_RESET_CLOCK_ON 0x10
#define DCC_PORT_CONFIG 0x600008
#define DCC_PORT_DLID 0x600010
#define DCC_SC_TO_VL 0x600028
#define DCC_LED 0x600040
#define DCC_ERR_STATUS 0x600050
#define LCB_RUN 0x601000
#define LCB_TX_FIFOS_RESET 0x601008
#define LCB_IGNORE_LOST_CLOCK 0x601020
#define LCB_REINIT_AS_SLAVE 0x601030
#define LCB_SKIP_STALL 0x601040
#define LCB_CRC_MODE 0x601058
#define LCB_LOOPBACK 0x6010f8
#define LCB_LANE_WIDTH 0x601100
#define LCB_CLOCK_COUNTER 0x601110
#define LCB_ALLOW_LINK_UP 0x601128
#define LCB_ERR_ENABLE 0x601310
#define LCB_TRANSFER_ACTIVE 0x601468
#define DC8051_RAM_SETUP 0x602000
#define RAM_SETUP_CODE_STREAM 0x101
#define DC8051_RAM_CTRL 0x602008
#define RAM_CTRL_READ HFI_BIT(16)
#define RAM_CTRL_WRITE HFI_BIT(24)
#define DC8051_RAM_WRITE_DATA 0x602010
#define DC8051_RAM_STATUS 0x602018
#define RAM_STATUS_DONE HFI_BIT(16)
#define DC8051_RAM_READ_DATA 0x602020
#define DC8051_COMMAND 0x602028
#define DC8051_RESULT 0x602030
#define DC8051_LOCAL_GUID 0x602038
#define DC8051_REMOTE_GUID 0x602040
#define DC8051_REMOTE_NODE_TYPE 0x602048
#define DC8051_REMOTE_SECURITY 0x602058
#define DC8051_STATE 0x602060
#define DC8051_RESET 0x602068
#define DC8051_RESET_CORE 0x01
#define DC8051_RESET_ALL 0x1f
#define DC8051_MESSAGES 0x6020d8
#define DC8051_ERR_STATUS 0x6020e0
#define DC8051_HAS_MESSAGES 0x1
#define DC8051_LOST_HEARTBEAT 0x2
#define DC8051_ERR_CLEAR 0x6020e8
#define DC8051_ERR_ENABLE 0x6020f0
#define DC8051_ACCESS 0x602110
#define ACCESS_HOST_LCB 0x1
#define ACCESS_HOST_DCC 0x2
#define DC8051_RESPONSE 0x602118
#define DC8051_REQUEST 0x602120
#define DC8051_REMOTE_PORT 0x602130

/* Receive. */
#define RCV_CTRL 0x1000000
#define RCV_CTRL_PORT 0x01
#define RCV_CTRL_FEATURES 0x56 /* QP map, P_Key check, bypass packets, 31-bit PSNs */
#define RCV_CONTEXTS 0x1000010
#define RCV_ARRAY_COUNT 0x1000018
#define RCV_BTH_QP 0x1000028
#define RCV_MULTICAST 0x1000030
#define RCV_BYPASS 0x1000038
#define RCV_VL15 0x1000048
#define RCV_ERR_STATUS 0x1000060
#define RCV_QP_MAP 0x1000100
#define RCV_PKEYS 0x1000200
#define RCV_CTXT_CTRL 0x1100000
#define RCV_CTXT_ENABLE 0x01
#define RCV_CTXT_NO_DROP 0x0c
#define RCV_CTXT_FLOWS 0x10
#define RCV_CTXT_TAIL_UPDATE 0x40
#define RCV_CTXT_STATUS 0x1100008
#define RCV_EAGER_CTRL 0x1100010
#define RCV_TID_CTRL 0x1100018
#define RCV_KEY_CTRL 0x1100020
#define RCV_KEY_CHECK HFI_BIT(33)
#define RCV_HDR_ADDR 0x1100028
#define RCV_HDR_COUNT 0x1100030
#define RCV_HDR_ENTRY_SIZE 0x1100038
#define RCV_HDR_KDETH_SIZE 0x1100040
#define RCV_HDR_TAIL_ADDR 0x1100048
#define RCV_ARRAY 0x1200000
#define RCV_ARRAY_WRITE HFI_BIT(63)
#define RCV_HDR_HEAD 0x1300008
#define RCV_EAGER_HEAD 0x1300018
#define RCV_FLOW_TABLE 0x1300800
#define FLOW_VALID HFI_BIT(32)
#define FLOW_SUPPRESS_HEADERS HFI_BIT(33)
#define FLOW_KEEP_ON_ERRORS (HFI_BIT(34) | HFI_BIT(35)) /* of sequence and of generation */
#define FLOW_CLEAR_ERRORS (HFI_BIT(37) | HFI_BIT(38))

/* The flags that end each entry of a header queue. */
#define RHF_DWORDS(rhf) HFI_BITS(rhf, 11, 0)
#define RHF_TYPE(rhf) HFI_BITS(rhf, 14, 12)
#define RHF_TYPE_EXPECTED 0
#define RHF_TYPE_EAGER 1 /* and KDETH */
#define RHF_TYPE_IB 2
#define RHF_TYPE_BYPASS 4
#define RHF_USES_EAGER HFI_BIT(15)
#define RHF_EAGER_INDEX(rhf) HFI_BITS(rhf, 26, 16)
#define RHF_SC4(rhf) HFI_BITS(rhf, 27, 27)
#define RHF_SEQUENCE(rhf) HFI_BITS(rhf, 31, 28)
#define RHF_LAST_SEQUENCE 13
#define RHF_EAGER_OFFSET(rhf) (64 * HFI_BITS(rhf, 43, 32))
#define RHF_HEADER_OFFSET(rhf) (4 * HFI_BITS(rhf, 52, 44))
#define RHF_ERRORS(rhf) HFI_BITS(rhf, 63, 53)
#define RHF_SEQUENCE_ERROR HFI_BIT(57) /* these two, for an expected packet */
#define RHF_GENERATION_ERROR HFI_BIT(58)
#define RHF_TID_ERROR HFI_BIT(59)
#define RHF_BAD_ICRC HFI_BIT(63)

/* Send. */
#define SEND_CTRL 0x1800000
#define SEND_CTRL_ENABLE 0x1
#define SEND_CTRL_ARBITER 0x2
#define SEND_CTRL_CREDIT_RESET 0x4
#define SEND_CTRL_VLS_OFF(vls) ((uint64_t)(vls) << 3)
#define SEND_CONTEXTS 0x1800010
#define SEND_DMA_ENGINES 0x1800018
#define SEND_PIO_MEM_SIZE 0x1800020
#define SEND_DMA_MEM_SIZE 0x1800028
#define SEND_HIGH_PRIORITY_LIMIT 0x1800030
#define SEND_PIO_INIT 0x1800038
#define PIO_INIT_ONE 0x2
#define PIO_INIT_BUSY 0x4
#define PIO_INIT_FAILED 0x8
#define SEND_PIO_ERR_STATUS 0x1800040
#define SEND_DMA_ERR_STATUS 0x1800060
#define SEND_EGRESS_ERR_STATUS 0x1800080
#define EGRESS_ERR_NO_LINK 0x30
#define SEND_BTH_QP 0x18000a0
#define SEND_STATIC_RATE 0x18000a8
#define SEND_SC_TO_VL 0x18000b0
#define SEND_LEN_CHECK 0x18000d0
#define SEND_ERR_STATUS 0x18000e0
#define SEND_ARBITRATION(high) (0x1800100 + 0x80 * (high))
#define SEND_CM_CTRL 0x1800500

#define SEND_CM_GLOBAL_CREDIT 0x1800508
#define SEND_CM_CREDIT_STATUS 0x1800510
#define SEND_CM_TIMER 0x1800518
#define SEND_CM_LOCAL_AU_TABLE 0x1800520
#define SEND_CM_REMOTE_AU_TABLE 0x1800530
#define SEND_CM_CREDIT_VL(vl) (0x1800600 + 8 * (vl))
#define SEND_EGRESS_CTXT_STATUS(context) (0x1800800 + 8 * (context))
#define SEND_EGRESS_DMA_STATUS(engine) (0x1800e00 + 8 * (engine))
#define EGRESS_OCCUPANCY 0x3fff

#define SEND_CTXT_CTRL 0x1900000
#define SEND_CTXT_STATUS 0x1900008
#define SEND_CTXT_CREDIT_CTRL 0x1900010
#define SEND_CTXT_CREDIT_ADDR 0x1900020
#define SEND_CTXT_CREDIT_FORCE 0x1900028
#define SEND_CTXT_ERR_STATUS 0x1900040
#define CREDIT_COUNT 0x7ff /* of the word that the chip returns */
#define CREDIT_HALTED 0x800

#define SEND_DMA_CTRL 0x1a00000
#define SDMA_ENABLE 0x1
#define SDMA_HALT 0x2
#define SDMA_CLEAN_UP 0x4
#define SEND_DMA_STATUS 0x1a00008
#define SDMA_HALTED HFI_BIT(56)
#define SDMA_CLEANED_UP HFI_BIT(57)
#define SEND_DMA_BASE_ADDR 0x1a00010
#define SEND_DMA_LEN_GEN 0x1a00018
#define SDMA_CHECK_GENERATION HFI_BIT(18)
#define SEND_DMA_TAIL 0x1a00020
#define SEND_DMA_HEAD 0x1a00028
#define SEND_DMA_HEAD_ADDR 0x1a00030
#define SEND_DMA_RELOAD_COUNT 0x1a00048
#define SEND_DMA_ENG_ERR_STATUS 0x1a00060
#define SEND_DMA_MEMORY 0x1a000b0
#define SDMA_FIRST HFI_BIT(63) /* in a descriptor's first word */
#define SDMA_LAST HFI_BIT(62)
#define SDMA_HEAD_TO_HOST 0x1 /* in its second */
#define SDMA_MAX_DESCRIPTORS 64

/* The checks of a context or an engine, from its first register. */
#define SEND_CHECK_ENABLE 0x80
#define SEND_CHECKS 0x2ec3f3 /* VL, SLID, opcode, SC to VL, raw packets and all lengths */
#define SEND_CHECK_VL 0x88
#define SEND_CHECK_SLID 0xa0

#define PIO_WINDOW(context) (0x2000000 + ((context) << 16))
#define PIO_START_OF_PACKET 0x1000000
#define PIO_BLOCK 64

/* The control word before each packet. */
#define PBC_VL(vl) ((uint64_t)(vl) << 12)
#define PBC_HCRC(has_grh) ((uint64_t)(has_grh) << 26)
#define PBC_NO_HCRC (UINT64_C(2) << 26)
#define PBC_BYPASS (HFI_BIT(28) | HFI_BIT(24)) /* and insert its ICRC */
#define PBC_SC4 HFI_BIT(30)

#endif
