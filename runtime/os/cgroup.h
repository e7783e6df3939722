/* The CPU quota that cgroups put on this process. */
#ifndef FILCH_RUNTIME_OS_CGROUP_H
#define FILCH_RUNTIME_OS_CGROUP_H

/*
 * The tightest quota, v1 or v2, from the process's cgroup up to the top of its mount, in CPUs
 * rounded up. UINT_MAX if there is none, and 0 for want of descriptors or memory. All paths are
 * read under `root`: "" outside tests. One thread at a time.
 */
unsigned filch_cgroup_cpu_quota(const char *root);

#endif
