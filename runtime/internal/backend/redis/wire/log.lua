-- The log of writes.

local function append(stream, length, ...)
  -- Out of memory, a script may go on only if its first write does not grow memory.
  local existed = call('PEXPIRE', stream, LOG_LIFE)
  local id = call('XADD', stream, 'MAXLEN', '~', length, '*', 'v', '1', ...)
  if existed == 0 then call('PEXPIRE', stream, LOG_LIFE) end
  return id
end

-- Returns the id and the write of the log's last record. An empty one is appended if there is none.
local function position(log)
  local last = call('XREVRANGE', log, '+', '-', 'COUNT', '1')[1]
  if last then return last[1], last[2][4] or '' end
  return append(log, LOG_LENGTH, 'w', ARGV[1], 't', ''), ARGV[1]
end

-- logKey and endKey are known once an operation has named them. If moveEnd is set when the script
-- ends, endKey is made to name the log's last record.
local logKey, endKey, moveEnd
-- logged holds the names of all that this script writes, each between spaces. Those in the list
-- shared go into one record when it ends. Until then that list stands for the record's id in the results.
local logged, shared, sharedWrite = ' '

-- tail is the part of the log that was last read, with a line for each record: "\nid write names ".
-- Its state is 'whole' if it reaches the end of the log, and 'behind' if the log goes on too far.
local tail, tailState
-- These say what the part that is running must not have been raced by. Its state may also be 'lost'.
local state, tailFrom, loggedBefore
-- unsettled says that a settle of this part has taken tokens, and has not stored.
local unsettled

