/* What systemd-logind does to a user's /dev/shm when their last login on this machine ends. */
#ifndef DOCTOR_LOGIND_H
#define DOCTOR_LOGIND_H

/* Returns NULL unless it runs here and has RemoveIPC on. Otherwise returns the file that says so,
 * or "" if that is its default; free it. */
char *logind_removes_ipc(void);

#endif
