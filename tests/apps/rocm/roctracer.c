/* By this symbol HSA knows a loaded library for a tool of the older kind. */
const unsigned HSA_AMD_TOOL_PRIORITY = 50;
