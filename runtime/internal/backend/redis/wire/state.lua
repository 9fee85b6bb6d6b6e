-- What one operation leaves for a later one. These are plain locals, since a table or a function would
-- cost Redis an allocation at every run.

-- These last for the whole script.

local logKey, endKey -- set by since, log and end
local moveEnd -- if true, main.lua makes endKey name the log's last record
local logged = ' ' -- every name that log and append have been given, each between spaces
-- The record that the parts share: log fills it, and main.lua appends it. Until then the list of names
-- stands for the record's id in the results.
local sharedNames, sharedWrite
-- The records that since last read, each as "\nid write names ", for later parts to use again.
local tail
local tailReach -- 'whole' if that is all the rest of the log, or 'behind' if the log goes on

-- These last for one part. since sets the first three, and settle reads them.

local reach -- tailReach, or 'lost' if the log no longer has the record from which the part starts
local newsAt -- where the records after that one begin in tail, or nil if there are none
local loggedBefore -- logged, as it was before the part's own write
local commitFollows -- settle has taken tokens and not stored, so unlock keeps the lock
local lockedOut -- lock has failed, so delete and log do nothing
