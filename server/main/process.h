#pragma once

namespace linserve::server {

// Suits the process to many connections and threads. It must run before any thread starts.
void PrepareProcess();

// Makes the allocator give freed memory back to the system now, and not within seconds.
void PurgeFreedMemory();

}  // namespace linserve::server
