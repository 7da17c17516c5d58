-- What a user does in Neovim, through the functions that its default keys call.

local function await(what, probe)
  assert(vim.wait(60000, probe, 50), "never saw " .. what)
end

local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\n")
end

local function await_lens(title)
  await("the lens " .. title, function()
    return vim.iter(vim.lsp.codelens.get({ bufnr = 0 })):any(function(found)
      return vim.startswith(found.lens.command.title, title)
    end)
  end)
end

--- Wait for a window that shows this text, and give its number.
local function await_window(text)
  local window
  await(text, function()
    window = vim.iter(vim.api.nvim_list_wins()):find(function(one)
      return text_of(vim.api.nvim_win_get_buf(one)):find(text, 1, true)
    end)
    return window ~= nil
  end)
  return window
end

local function act(title)
  vim.lsp.buf.code_action({
    apply = true,
    filter = function(action)
      return vim.startswith(action.title, title)
    end,
  })
end

vim.ui.input = function(_, typed)
  typed("clamp at zero")
end
vim.o.hidden = true
vim.cmd("filetype on")
vim.cmd.edit("prices.py")
local source = vim.api.nvim_get_current_buf()
await_lens("Generate and verify")

vim.api.nvim_buf_set_lines(source, 0, 0, false, { "# unsaved 😀" })
vim.api.nvim_win_set_cursor(0, { 2, 6 })
act("Generate and verify")
await_lens("0/2 pass")
await("the diagnostic", function()
  local found = vim.diagnostic.get(source)[1]
  return found and found.lnum == 1 and found.message:find("0/2 pass")
end)

vim.lsp.buf.hover()
vim.api.nvim_win_close(await_window("test_never_negative"), true)

act("Refine c1")
await_lens("Accept c3")
act("Show the results")
assert(vim.bo[vim.api.nvim_win_get_buf(await_window("**Revision c3 passes"))].readonly)
vim.api.nvim_set_current_buf(source)
vim.api.nvim_win_set_cursor(0, { 2, 6 })
act("Show diff of c3")
await_window("+    return max(0,")
vim.api.nvim_set_current_buf(source)
vim.api.nvim_win_set_cursor(0, { 2, 6 })

act("Accept c3")
await_lens("Save to commit")
assert(vim.bo.modified and not vim.fn.readfile("prices.py")[1]:find("unsaved"))
vim.cmd.write()
await_lens("✓ 3/3 tests") -- the comment is not in the commit, but no test depends on it
