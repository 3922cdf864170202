cmake_minimum_required(VERSION 3.13)
project(hybrid C)
if(FORTRAN)
  enable_language(Fortran)
endif()
find_package(MPI REQUIRED)

# Pashmina is found in another directory, and reaches these targets through a library.
add_subdirectory(library)

add_executable(linked hybrid.c)
target_link_libraries(linked MPI::MPI_C library)

add_executable(by_hand hybrid.c)
target_include_directories(by_hand BEFORE PRIVATE ${MPI_C_INCLUDE_DIRS})
target_link_libraries(by_hand ${MPI_C_LIBRARIES} library)

if(FORTRAN)
  add_executable(fortran hybrid.F90)
  target_link_libraries(fortran MPI::MPI_Fortran library)
endif()

# A target that does not link Pashmina keeps its own include path.
add_library(apart OBJECT hybrid.c)
file(GENERATE OUTPUT apart.txt CONTENT "$<TARGET_PROPERTY:apart,INCLUDE_DIRECTORIES>")
set_target_properties(apart PROPERTIES EXCLUDE_FROM_ALL ON)
