/* Names an address of the kernel's code for user space, which need not read kallsyms then. */
#pragma once

#include "counters/hook/common.h"

static __always_inline void write_symbol(__u64 address)
{
    static const char format[] = "%ps";

    bpf_snprintf(globals.symbol, sizeof globals.symbol, format, &address, sizeof address);
}

SEC("raw_tp")
int name_address(const struct hook_request *request)
{
    __u64 address = request->address;

    write_symbol(address);
    if (HAS(READS_MEMORY))
        bpf_probe_read_kernel(globals.code, sizeof globals.code,
                              AT(hook_stack, address - sizeof globals.code));
    return 0;
}
