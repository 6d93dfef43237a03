# Sets HAS_<PART> to whether an optional part is built, and puts it into the summary.
# JOBPROF_WITH_<PART> is AUTO, OFF, or ON to make its absence an error.
function(optional_part part is_found what needs)
  set(option JOBPROF_WITH_${part})
  set(${option} AUTO CACHE STRING "Build ${what}: AUTO, ON or OFF")
  set(has OFF)
  if(${option} AND ${is_found})
    set(has ON)
  elseif(${option} AND NOT ${option} STREQUAL AUTO)
    message(FATAL_ERROR "${option} is ${${option}}, but building ${what} needs ${needs}")
  endif()
  add_feature_info(${part} has "${what} (needs ${needs})")
  set(HAS_${part} ${has} CACHE INTERNAL "")
endfunction()
