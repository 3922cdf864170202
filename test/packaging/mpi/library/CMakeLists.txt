find_package(Pashmina REQUIRED)

# As with oshcc, the maths library and the peers' names need no mention.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/root.c
  "#include <math.h>\ndouble root(double x) { return sqrt(x); }\n")
add_library(library SHARED ${CMAKE_CURRENT_BINARY_DIR}/root.c)
target_link_options(library PRIVATE -Wl,--no-undefined)
target_link_libraries(library PUBLIC Pashmina::shmem oshmem)
