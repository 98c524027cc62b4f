# The report and the console carry their plotting library, so that they need no network.
find_file(LINSERVE_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
          DOC "Chart.js 3, minified (Debian: libjs-chart.js)")
linserve_read_files(chart_js ${LINSERVE_CHART_JS})

set(charts_files page.js charts.js scale.js terms.js heat_map.js formula.js effects.js validation.js)
list(TRANSFORM charts_files PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
linserve_read_files(charts_js ${charts_files})
linserve_read_files(charts_css ${CMAKE_CURRENT_LIST_DIR}/page.css)

# linserve_offline_page(NAMESPACE HEADER STEM) writes offline_page.cc, which defines what HEADER
# declares: a page that STEM.js draws and STEM.css styles, with the charts inside it.
function(linserve_offline_page page_namespace page_header stem)
  linserve_read_files(page_js ${stem}.js)
  linserve_read_files(page_css ${stem}.css)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/offline_page.cc.in offline_page.cc @ONLY)
endfunction()
