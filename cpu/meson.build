cpu_library = static_library('cpu', 'backend.c', dependencies: [plain, threads], pic: true)
cpu = declare_dependency(link_with: cpu_library, dependencies: [plain, threads])
