/*
 * A page for the U-Boot of QEMU's ppce500, which has no LAWs. `go` on it shows it where a T1040's
 * U-Boot has the start of its registers, with the two LAWs of DDR that LAST and BEFORE_LAST give.
 */
#define MAS0 624
#define MAS1 625
#define MAS2 626
#define MAS3 627
#define MAS7 944

	.macro	set register, value
	lis	3, \value@h
	ori	3, 3, \value@l
	mtspr	\register, 3
	.endm

	set	MAS0, 0x103c0000	/* An entry of TLB1 that U-Boot leaves free */
	set	MAS1, 0x80000100	/* 4 KiB */
	set	MAS2, 0xfe000000
	set	MAS3, (PAGE | 1)	/* To be read */
	set	MAS7, 0
	tlbwe
	isync
	blr

	.org	0xce8
	.long	BEFORE_LAST
	.org	0xcf8
	.long	LAST
