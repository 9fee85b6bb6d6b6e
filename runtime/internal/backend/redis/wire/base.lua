-- The script is this file, log.lua, state.lua, ops.lua and main.lua, in that order. Here are its input
-- and its clock.

local KEYS, ARGV, try = KEYS, ARGV, redis.pcall -- a global costs a lookup at each use
local LOG_LENGTH, MARKER_LENGTH, LOG_LIFE = '10000', '128', '3600000' -- text needs no conversion

-- The eviction of one key, alone in its script, is done before anything is set up. If a command is
-- refused, the rest of the script runs it again, and words the error.
if ARGV[2] == 'delete' and ARGV[3] == 'log' and #ARGV == 6 then
  local id = type(try('DEL', KEYS[1])) == 'number' and
    try('XADD', KEYS[2], 'MAXLEN', '~', LOG_LENGTH, '*', 'v', '1', 'w', ARGV[4], 't', ARGV[5])
  if type(id) == 'string' and try('PEXPIRE', KEYS[2], LOG_LIFE) == 1 then
    try('SET', KEYS[3], '1 ' .. id .. ' ' .. ARGV[4], 'PX', LOG_LIFE)
    return {0, id}
  end
end

local keyAt, argAt = 0, 1

local function arg()
  argAt = argAt + 1
  return ARGV[argAt]
end

local function nextKey()
  keyAt = keyAt + 1
  return KEYS[keyAt]
end

-- Out of memory, Redis lets a script do anything once it has deleted something. So a script that
-- both deletes and stores asks first, and full is the error that it got.
local full

local function call(command, ...)
  if full and (command == 'SET' or command == 'ZADD') then error(full, 0) end
  local reply = try(command, ...)
  if type(reply) == 'table' and reply.err then
    -- Redis does not say which command of a script it refused.
    error(reply.err .. ' (' .. command .. ' in a script)', 0)
  end
  return reply
end

local clock, seed, token
local tokensMade = 0

local function now()
  clock = clock or call('TIME')
  return clock[1] * 1000 + math.floor(clock[2] / 1000)
end

-- Returns the token of this part of the script. The time goes in, so that a resent script never
-- installs the same token again. The count goes in because a write may lie between two parts.
local function fresh()
  if not token then
    clock = clock or call('TIME')
    seed = seed or string.sub(redis.sha1hex(ARGV[1] .. clock[1] .. '.' .. clock[2]), 1, 14)
    token, tokensMade = string.format('%s%02x', seed, tokensMade), tokensMade + 1
  end
  return token
end

