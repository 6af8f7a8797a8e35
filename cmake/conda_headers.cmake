# Takes the headers out of one pinned conda-forge package. They are the same on every platform.

# Sets `result` to the package's include folder. The download is kept in the build folder.
function(conda_headers result package sha256)
  set(folder ${PROJECT_BINARY_DIR}/headers/${package})
  if(NOT EXISTS ${folder}/include)
    set(work ${folder}/unpacking)
    message(STATUS "Downloading the headers of ${package}")
    file(DOWNLOAD https://conda.anaconda.org/conda-forge/linux-64/${package}.conda ${work}/package.zip
         EXPECTED_HASH SHA256=${sha256} TLS_VERIFY ON)
    file(ARCHIVE_EXTRACT INPUT ${work}/package.zip DESTINATION ${work})
    file(ARCHIVE_EXTRACT INPUT ${work}/pkg-${package}.tar.zst DESTINATION ${work} PATTERNS "include/*")
    file(RENAME ${work}/include ${folder}/include)
    file(REMOVE_RECURSE ${work})
  endif()
  set(${result} ${folder}/include PARENT_SCOPE)
endfunction()
