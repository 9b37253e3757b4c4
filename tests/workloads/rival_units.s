# Two units of DWARF claim main. The first is empty, but may take names from others, so a reader
# must see the whole file. In the second, inlined calls nest far too deeply for a thread's stack.
	.set DEPTH, 200000

	.text
	.globl main
	.type main, @function
main:	mov $200000000, %eax
1:	dec %eax
	jnz 1b
	ret
.Lend:	.size main, . - main

	.section .debug_abbrev, "", @progbits
	.byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x01, 0, 0	# a unit, with its two addresses
	.byte 2, 0x2e, 1, 0x11, 0x01, 0x12, 0x01, 0, 0	# a function, likewise
	.byte 3, 0x1d, 1, 0, 0				# an inlined call
	.byte 0
.Lreferring:
	.byte 1, 0x11, 0, 0x11, 0x01, 0x12, 0x01, 0, 0
	.byte 2, 0x1d, 0, 0x31, 0x10, 0, 0		# an inlined call whose origin is in any unit
	.byte 0

	.section .debug_info, "", @progbits
	.long .Lsecond - . - 4
	.short 4
	.long .Lreferring
	.byte 8, 1
	.quad main, .Lend
.Lsecond:
	.long .Llast - . - 4
	.short 4
	.long .debug_abbrev
	.byte 8, 1
	.quad main, .Lend
	.byte 2
	.quad main, .Lend
	.fill DEPTH, 1, 3
	.fill DEPTH + 2, 1, 0
.Llast:

	.section .note.GNU-stack, "", @progbits
