// A QEMU plugin that counts guest instructions, and prints the count whenever the guest calls
// getppid. QEMU's packages ship no plugin header, so the few names needed are declared here.
#include <stdint.h>
#include <stdio.h>

typedef void (*Callback)();
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, Callback callback);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, Callback callback);
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, Callback callback, int flags, void *data);
size_t qemu_plugin_tb_n_insns(const void *block);

enum { GETPPID = 173 };  // On aarch64.

int qemu_plugin_version = 4;
static uint64_t count;  // The guest runs one thread.

static void ran(unsigned cpu, void *length) { count += (uintptr_t)length; }

static void translated(uint64_t id, void *block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, ran, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void called(uint64_t id, unsigned cpu, int64_t number) {
    if (number == GETPPID) {
        printf("%ju\n", (uintmax_t)count);
        fflush(stdout);
    }
}

int qemu_plugin_install(uint64_t id) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_vcpu_syscall_cb(id, called);
    return 0;
}
