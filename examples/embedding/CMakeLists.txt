# cmake -S examples/embedding -B build -DMLIR_DIR=$(llvm-config-22 --cmakedir)/../mlir && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(embedding C CXX)
set(CMAKE_CXX_STANDARD 17)

set(WARPBOUND "${CMAKE_CURRENT_SOURCE_DIR}/../..")
find_library(WARPBOUND_LIBRARY warpbound_plugin HINTS "${WARPBOUND}/target/release" REQUIRED)
find_package(MLIR REQUIRED CONFIG)

add_executable(embedding main.cpp)
target_include_directories(embedding SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
target_include_directories(embedding PRIVATE "${WARPBOUND}/plugin/include")
# The shared MLIR and LLVM, which are the ones that Warpbound uses.
target_link_libraries(embedding PRIVATE MLIR LLVM "${WARPBOUND_LIBRARY}")
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(embedding PRIVATE -fno-rtti)
endif()
