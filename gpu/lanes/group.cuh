// Lanes that record their work, and the flush that sends that of many together.
#pragma once

#include "gpu/lanes/queue.cuh"

namespace cm {

class Group;

// None of these wants the context current.
std::shared_ptr<Group> new_group(CmDevice *device);
std::unique_ptr<Queue> new_member(const std::shared_ptr<Group> &group);
void submit(Queue &member);
void flush(Group &group);
bool has_finished(const Queue &member);

} // namespace cm
