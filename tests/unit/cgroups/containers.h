/* The cgroups and files of made-up containers. */
#pragma once

#include "base/text.h"
#include "host.h"

#define UID "0c5e3b1a-7f2d-4c8e-9a61-3d2f8b7c4e10"
#define POD "/kubepods/burstable/pod" UID

#define DOCKER_FILE(root, id) root "/containers/" id "/config.v2.json"
#define DOCKER_A DOCKER_FILE("/var/lib/docker", ID_A)
#define DOCKER_WEB "{\"Name\": \"/web\"}"
#define TASK(run, id) run "/containerd/io.containerd.runtime.v2.task/k8s.io/" id "/config.json"
#define CRI(more)                                                                                  \
    "{\"annotations\": {\"io.kubernetes.cri.sandbox-namespace\": \"shop\", "                       \
    "\"io.kubernetes.cri.sandbox-name\": \"web-0\", \"io.kubernetes.cri." more "}}"
#define CRI_APP CRI("container-name\": \"app\"")
#define CRI_SANDBOX CRI("container-type\": \"sandbox\"")

#define STEP_ID "x7k2m9q4w1z8r5t3y6u0i2o4p"

#define KINDS "docker__* podman__* nerdctl__* lxc__* vm__* k8s__* pod__* namespace__*"

/* A folder's time would have the tree wait for names that are missing. */
static inline void start_with_old_cgroups(void)
{
    host_start();
    host_wait(60);
}
